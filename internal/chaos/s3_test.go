//go:build linux

package chaos_test

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/storage"
	"eshop/internal/testbed"
)

// objectStore is shared by all runs, which each have a bucket and a link of their own. It is nil if none is to use it.
var objectStore *testbed.S3

var s3Faults = []fault{
	{"the object store cannot be reached", func(r *run) {
		r.storeLink.Set(pick(r, testbed.Split, testbed.Link{IsDeaf: true}))
		r.pause(12 * time.Second)
		r.storeLink.Set(testbed.Link{})
	}},
}

// startObjectStore points this process at it, so that it can read what the workers have written.
func startObjectStore() (stop func(), err error) {
	folder, err := os.MkdirTemp("", "eshop-s3-")
	if err != nil {
		return nil, err
	}
	objectStore, err = testbed.StartS3(context.Background(), folder)
	if err != nil {
		_ = os.RemoveAll(folder)
		return nil, err
	}
	for _, variable := range testbed.S3Env(objectStore.Address) {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // It fails only for a name that is not valid.
	}
	return func() {
		objectStore.Close()
		_ = os.RemoveAll(folder)
	}, nil
}

func (r *run) useObjectStore() {
	var err error
	r.bucket, err = objectStore.NewBucket(r.ctx)
	require.NoError(r, err)
	r.storeLink, err = testbed.StartProxy(r.ctx, objectStore.Address)
	require.NoError(r, err)
	r.bed.Env = append(r.bed.Env, testbed.S3Env(r.storeLink.Address)...)
}

// folder is where the workers write the files of that name.
func (r *run) folder(name string) string {
	if r.isOnS3 {
		return storage.Join(r.bucket, name)
	}
	return r.path(name)
}
