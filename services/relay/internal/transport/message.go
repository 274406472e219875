package transport

import (
	"github.com/stagecrew/stagecrew/internal/apierror"
)

// keptBytes is the largest buffer that a stream keeps between messages.
const keptBytes = 256 << 10

// keepIfSmall empties a buffer for reuse, unless one large message would pin its memory for a whole match.
func keepIfSmall(buffer []byte) []byte {
	if cap(buffer) > keptBytes {
		return nil
	}
	return buffer[:0]
}

func tooLarge(maxBytes int) error {
	return apierror.LimitExceeded.New("a message is over the %d bytes that this stream takes: send less in each", maxBytes)
}
