package rig

import (
	"sync"
	"time"
)

// Link is a part of the network that can go wrong: one proxy, or all the connections of one node.
// The zero Link is healthy.
type Link struct {
	mu          sync.Mutex
	faults      linkFaults
	connections map[*connection]bool
}

type linkFaults struct {
	delay                     time.Duration
	holdRequests, holdReplies bool
}

// Delay holds each piece of data back for a while, both ways.
func (l *Link) Delay(d time.Duration) { l.set(linkFaults{delay: d}) }

// Partition lets nothing pass and closes nothing. What was sent meanwhile arrives, late, after Heal.
func (l *Link) Partition() { l.set(linkFaults{holdRequests: true, holdReplies: true}) }

// HoldReplies lets requests pass and take effect, but not their replies. A Cut then loses those.
func (l *Link) HoldReplies() { l.set(linkFaults{holdReplies: true}) }

// Heal ends a delay, a partition or the holding of replies.
func (l *Link) Heal() { l.set(linkFaults{}) }

// Cut closes the connections that are open now, and drops whatever they hold.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.connections {
		c.close()
	}
}

func (l *Link) set(faults linkFaults) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.faults = faults
}

func (l *Link) get() linkFaults {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.faults
}

func (l *Link) carry(c *connection) (drop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.connections == nil {
		l.connections = map[*connection]bool{}
	}
	l.connections[c] = true
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.connections, c)
	}
}
