package world

import (
	"cmp"
	"time"

	"github.com/stagecrew/stagecrew/internal/wire"
)

// Limits bound a session. An operation that would pass one is skipped. Zero means the default.
type Limits struct {
	Objects int // 1,000,000
	Members int // 10,000
	// Depth is the most ancestors that an object may have: 64.
	Depth int
	// PropertyBytes bounds one property or event: 64 KiB, and never more than ObjectBytes.
	PropertyBytes int
	// ObjectBytes bounds an object's properties together: 1 MiB, and never more than 2 MiB,
	// so that the object fits a frame.
	ObjectBytes int
	// WorldBytes bounds the properties of all objects together: 512 MiB.
	WorldBytes int
	// EventBytes bounds a viewer's queue of events: 1 MiB. Overflow ends the viewer.
	EventBytes int
}

// Stats holds one gauge, and counters that only rise.
type Stats struct {
	Objects int

	Operations, Skipped uint64
	// Undeclared counts every write of an undeclared property.
	Undeclared uint64
	// Frames, Updates (changes of any kind), Bytes and Events count what went to viewers.
	Frames, Updates, Bytes, Events uint64
	EventOverflows                 uint64
}

// World is one session's objects, members and viewers.
type World struct {
	limits Limits
	// frameBytes is fullFrame, but for tests of what a full frame leaves behind.
	frameBytes int
	stats      Stats

	types    map[string]*objectType
	lastType uint32
	// secretPoses says that some type limits its pose to an audience, so that changes can hide descendants.
	secretPoses bool

	objects    map[uint64]*object
	root       frame
	everywhere map[audience]map[*object]struct{}
	// propertyBytes is the sum of every object's.
	propertyBytes int
	// Handles are reused so that they stay short, but only once no viewer has a pair for the last holder.
	lastHandle  uint32
	freeHandles []uint32

	members map[string]*member
	// membersSwept is the last version at which stale members were looked for.
	membersSwept uint64
	viewers      []*Viewer

	// version rises with every batch. Objects record the version of each change, and trackers the version last sent.
	version uint64
	// reshaped is the last version to add a layer, which every viewer must then check for.
	reshaped uint64
	stamp    wire.Stamp
	now      time.Duration

	// ready says that an authority has committed or adopted. Until then an empty world means nothing.
	ready bool
	// stage is the replacement that the authority is building, if any.
	stage      *World
	undeclared map[[2]string]struct{}

	batch   batchScratch
	frame   frameScratch
	sharing sharing
	spare   struct {
		pairs    pool[pair]
		vantages pool[vantage]
	}
}

// New returns an empty world with no object types.
func New(limits Limits) *World {
	limits.Objects = cmp.Or(limits.Objects, 1_000_000)
	limits.Members = cmp.Or(limits.Members, 10_000)
	limits.Depth = cmp.Or(limits.Depth, 64)
	limits.ObjectBytes = min(cmp.Or(limits.ObjectBytes, 1<<20), 2<<20)
	limits.PropertyBytes = min(cmp.Or(limits.PropertyBytes, 64<<10), limits.ObjectBytes)
	limits.WorldBytes = cmp.Or(limits.WorldBytes, 512<<20)
	limits.EventBytes = cmp.Or(limits.EventBytes, 1<<20)
	return &World{
		limits:     limits,
		frameBytes: fullFrame,
		objects:    map[uint64]*object{},
		everywhere: map[audience]map[*object]struct{}{},
		members:    map[string]*member{},
		undeclared: map[[2]string]struct{}{},
	}
}

// Stats returns the world's figures.
func (w *World) Stats() Stats {
	stats := w.stats
	stats.Objects = len(w.objects)
	return stats
}

// advance starts a new version, which ends the life of all shared bytes.
func (w *World) advance() {
	w.version++
	w.sharing.reset()
}
