package storage_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/storage"
)

func TestARemotePathKeepsItsSchemeAndItsBucket(t *testing.T) {
	require.Equal(t, "s3://b/data/x.csv", storage.Join("s3://b/data/", "./x.csv"))
	require.Equal(t, "s3://b/x", storage.Clean("s3://b/a//../../x/"))
	require.Equal(t, "s3://b/a", storage.Dir("s3://b/a/x"))
	require.Equal(t, "s3://b", storage.Dir("s3://b"))
	require.True(t, storage.SameFile("s3://b/a/../x", "s3://b//x"))
	require.False(t, storage.SameFile("s3://b/x", "s3://c/x"))
	require.False(t, storage.SameFile("s3://b/x", "s3:/b/x"))
	for _, path := range []string{"s3://", "s3:///key", "s3://key:secret@b/x", "s3://host:9000/b", "s3://*/x"} {
		require.ErrorContains(t, storage.Check(path), "s3://BUCKET/PREFIX", path)
	}
}
