PREFIX ?= $(HOME)/.local
WITH_LIBTORCH := trainer/torch/shim/with-libtorch.sh

.PHONY: build demo reproduce test chaos lint install dist general reference bench check-gpu clean bin/eshop bin/eshop-train

build: bin/eshop bin/eshop-train

demo: build
	bin/eshop run --out out/demo

reproduce: build
	go run ./bench/reproduce $(REPRODUCEFLAGS)

test:
	$(WITH_LIBTORCH) go test -tags libtorch $(TESTFLAGS) ./...

RUNS ?= 50
PARALLEL ?= 3
chaos:
	go test ./internal/chaos -count=1 -timeout=0 -parallel=$(PARALLEL) -v -runs=$(RUNS) $(CHAOSFLAGS)

lint:
	go vet -tags chaos ./internal/bus/...
	go vet ./...
	$(WITH_LIBTORCH) go vet -tags libtorch ./...
	$(WITH_LIBTORCH) golangci-lint run --build-tags libtorch

bin/eshop:
	CGO_ENABLED=0 go build -o $@ ./cmd/eshop

# The trainer finds the shim in ../lib/eshop, and the shim finds libtorch where it was built against it.
bin/eshop-train:
	$(WITH_LIBTORCH) go build -tags libtorch -ldflags '-r $$ORIGIN/../lib/eshop' -o $@ ./cmd/eshop-train
	$(WITH_LIBTORCH) trainer/torch/shim/stage.sh lib/eshop

install: build
	install -D -t "$(PREFIX)/bin" bin/eshop bin/eshop-train
	$(WITH_LIBTORCH) trainer/torch/shim/stage.sh "$(PREFIX)/lib/eshop"
	$(WITH_LIBTORCH) trainer/torch/shim/bundle.sh "$(PREFIX)/lib/eshop"

RELEASE = eshop-$(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)-$(shell go env GOOS)-$(shell go env GOARCH)
dist:
	rm -rf dist
	$(MAKE) install PREFIX=dist/$(RELEASE)
	cp -r --parents README.md CHANGELOG.md LICENSE docs examples/mappings examples/node/*.* examples/pytorch producers/feed/presets schemas/json schemas/proto dist/$(RELEASE)
	tar -C dist --owner=0 --group=0 --remove-files -I 'gzip -1' -cf dist/$(RELEASE).tar.gz $(RELEASE)

general:
	go run ./trainer/general/build --out predictor/general/general.safetensors

reference:
	go test ./cmd/eshop -run TestTheReferenceIsCurrent -update

bench: build
	go run ./bench/peers $(PEERSFLAGS)
	go run ./bench/live $(LIVEFLAGS)

check-gpu: build
	lib/eshop/shim/check-gpu.sh

clean:
	rm -rf bin lib out dist
