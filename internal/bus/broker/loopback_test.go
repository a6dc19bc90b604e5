package broker

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyLoopbackAddressesPassWithoutAToken(t *testing.T) {
	for listen, want := range map[string]bool{"localhost:1": true, "[::1]:0": true, "127.0.0.2:4222": true, ":4222": false, "0.0.0.0:1": false, "[::]:1": false, "127.0.0.1": false} {
		_, _, err := address(listen, false)
		require.Equal(t, want, err == nil, listen)
		_, _, err = address(listen, true)
		require.Equal(t, listen != "127.0.0.1", err == nil, listen)
	}
}
