//go:build libtorch

package torch

/*
#include <malloc.h>

// The shim has this function, but gotch has no wrapper for it.
void at_set_num_threads(int);
// These are defined in compat.h.
const char *eshop_torch_version(void), *eshop_torch_path(void);

// Each step frees and allocates the same few megabytes. By default glibc hands them back to the
// kernel every time, which costs a fifth of the step.
static void keep_freed_memory(void) {
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	mallopt(M_TRIM_THRESHOLD, 256 << 20);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/sugarme/gotch/libtch"
)

// Library says which libtorch has been loaded.
func Library() (version, path string) {
	return C.GoString(C.eshop_torch_version()), filepath.Clean(C.GoString(C.eshop_torch_path()))
}

// Device is where tensors live. It is a trainer.Backend.
type Device struct {
	index int32
	// shards is into how many parts a batch is split, each for a thread of its own. A small model
	// runs faster that way than with threads inside each operation, which also spin when cores are busy.
	// Two gradients add up the same in either order, so the result repeats.
	shards int
	// threads is how many threads work within each shard's operations.
	threads    int
	tableBytes int
}

// OpenDevice takes cpu, cuda, or auto for CUDA when there is one.
func OpenDevice(name string) (Device, error) {
	C.keep_freed_memory()
	hasCUDA := name != "cpu" && libtch.AtcCudaIsAvailable()
	switch {
	case name != "auto" && name != "cpu" && name != "cuda":
		return Device{}, fmt.Errorf("device %q is not auto, cpu or cuda", name)
	case hasCUDA:
		return Device{index: 0, shards: 1, threads: 1, tableBytes: 2 << 30}, nil
	case name == "cuda":
		return Device{}, errors.New("no CUDA device: there is no GPU, or the trainer was built against a libtorch for CPUs")
	}
	return Device{index: cpuDevice, shards: 2, threads: min(max(runtime.GOMAXPROCS(0)/4, 1), 4), tableBytes: 256 << 20}, nil
}

// Unsplit returns the device taking each batch whole, as a GPU does.
func (d Device) Unsplit() Device {
	d.shards, d.threads = 1, d.threads*d.shards
	return d
}

// Name is cpu or cuda.
func (d Device) Name() string {
	if d.index == cpuDevice {
		return "cpu"
	}
	return "cuda"
}

// TableBytes implements trainer.Backend.
func (d Device) TableBytes() int { return d.tableBytes }

// claimThread readies the calling goroutine for tensor work.
func (d Device) claimThread() {
	runtime.LockOSThread()
	C.at_set_num_threads(C.int(d.threads))
}
