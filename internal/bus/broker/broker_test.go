package broker_test

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/broker"
)

func TestAStoreAndAPortHaveOneBroker(t *testing.T) {
	store := t.TempDir()
	server, err := broker.Start(broker.Config{Listen: broker.AnyPort, Store: store}, zerolog.Nop())
	require.NoError(t, err)
	url := server.URL()
	require.True(t, strings.HasPrefix(url, "nats://127.0.0.1:"))

	_, err = broker.Start(broker.Config{Listen: broker.AnyPort, Store: store}, zerolog.Nop())
	require.ErrorContains(t, err, "in use by another eshop; join its broker with --nats "+url)
	_, err = broker.Start(broker.Config{Listen: strings.TrimPrefix(url, "nats://"), Store: t.TempDir()}, zerolog.Nop())
	require.ErrorContains(t, err, "address already in use")

	server.Close()
	_, err = bus.Connect(t.Context(), bus.Config{URL: strings.Replace(url, "//", "//me:secret@", 1), Namespace: "test"}, zerolog.Nop())
	require.ErrorContains(t, err, "cannot reach a NATS server at nats://***@127.0.0.1:")
	require.NotContains(t, err.Error(), "secret")
	server, err = broker.Start(broker.Config{Listen: broker.AnyPort, Store: store}, zerolog.Nop())
	require.NoError(t, err)
	server.Close()
}
