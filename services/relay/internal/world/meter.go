package world

import "time"

// meter measures bytes a second, over windows of at least a second.
type meter struct {
	since time.Duration
	bytes int
	rate  float64
}

func (m *meter) add(size int, now time.Duration) {
	if now-m.since >= time.Second {
		*m = meter{since: now, rate: m.read(now)}
	}
	m.bytes += size
}

func (m *meter) read(now time.Duration) float64 {
	if window := now - m.since; window >= time.Second {
		return float64(m.bytes) / window.Seconds()
	}
	return m.rate
}
