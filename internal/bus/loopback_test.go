package bus

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyLoopbackAddressesPass(t *testing.T) {
	for listen, want := range map[string]bool{"localhost:1": true, "[::1]:0": true, "127.0.0.2:4222": true, ":4222": false, "0.0.0.0:1": false, "[::]:1": false, "127.0.0.1": false} {
		_, _, err := loopback(listen)
		require.Equal(t, want, err == nil, listen)
	}
}
