PREFIX ?= $(HOME)/.local
WITH_LIBTORCH := trainer/torch/shim/with-libtorch.sh

.PHONY: build demo test lint install generate clean bin/eshop bin/eshop-train

build: bin/eshop bin/eshop-train

demo: build
	bin/eshop run --out out/demo

# One package at a time: libtorch's threads spin while they wait, and crawl on shared cores.
test:
	$(WITH_LIBTORCH) go test -p 1 -tags libtorch $(TESTFLAGS) ./...

lint:
	go vet ./...
	$(WITH_LIBTORCH) go vet -tags libtorch ./...
	$(WITH_LIBTORCH) golangci-lint run --build-tags libtorch

bin/eshop:
	CGO_ENABLED=0 go build -o $@ ./cmd/eshop

# The trainer finds the shim in ../lib/eshop, and the shim finds libtorch where it was built against it.
bin/eshop-train:
	$(WITH_LIBTORCH) go build -tags libtorch -ldflags '-r $$ORIGIN/../lib/eshop' -o $@ ./cmd/eshop-train
	$(WITH_LIBTORCH) sh -c 'install -D "$$ESHOP_SHIM" lib/eshop/libgotchshim.so'

install: build
	install -D -t "$(PREFIX)/bin" bin/eshop bin/eshop-train
	install -D -t "$(PREFIX)/lib/eshop" lib/eshop/libgotchshim.so

# Needs protoc.
generate:
	go generate ./schemas

clean:
	rm -rf bin lib out
