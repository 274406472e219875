package transport

import "github.com/stagecrew/stagecrew/internal/apierror"

// A stream keeps a buffer of up to smallBytes, and one of up to largeBytes while its messages need it.
const smallBytes, largeBytes = 8 << 10, 256 << 10

// recycle empties a buffer for the next message, unless a snapshot's would then be kept for a whole match.
func recycle(buffer []byte) []byte {
	if cap(buffer) > min(max(smallBytes, 4*len(buffer)), largeBytes) {
		return nil
	}
	return buffer[:0]
}

func tooLarge(maxBytes int) error {
	return apierror.LimitExceeded.New("a message is over the %d bytes that this stream takes: send less in each", maxBytes)
}
