// Package world is the relay's core: it holds one session's objects, and works out who hears what.
//
// It does no I/O, starts no goroutines and reads no clock: every now is a reading of one monotonic
// clock of the caller's, never negative. A World and its viewers need one lock between them.
//
// # Guarantees
//
// After every change of every frame, a client holds no pose without its parent's. After every frame
// that was not cut short for size, it holds nothing that it may not see. No channel runs over its rate,
// and the last value always arrives. A viewer holds what its client last got, never a queue of updates,
// so one that is not asked for frames costs bounded memory and holds nobody up.
//
// # How it stays cheap
//
// Apply changes objects and bumps versions. The work for a viewer happens when it is asked for a frame.
//
// A viewer has a pair for each object that is in range or nearly so. Pairs come from a spatial index
// for each frame and size of radius, which is consulted only when the object or the viewer has
// strayed some way from where it was last consulted (index.go).
//
// A viewer has a vantage in each frame that holds a pair: its own position in that frame. A distance is
// then one subtraction, and a moving parent changes one vantage and none of its children (vantage.go).
//
// The pair of an object that has changed lately is awake: it has a tracker in a flat array, which each
// frame runs through (updates.go). Any other pair rests, and is looked at only when the viewer crosses
// the edge of one of the object's spheres (resting.go).
//
// Interest settles what a client should hold (interest.go). Entries, reparents and exits then bring what
// it does hold into line, in dependency order (structure.go).
package world
