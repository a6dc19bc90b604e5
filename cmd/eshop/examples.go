package main

import (
	"strings"

	"github.com/alecthomas/kong"
)

// examples are in each command's help, and in docs/reference.md. A test parses them.
var examples = map[string][]string{
	"run":         {"--out demo", "--in drives.parquet --out mine", "--in exports/ --mapping nemo --out nemo"},
	"bus":         {"--store eshop-store", "--listen 0.0.0.0:4222 --token-file token"},
	"simulate":    {"--ues 50 --out feed.parquet", "--realtime --ues 100 --duration 1m --nats nats://127.0.0.1:4222", "--closed-loop --scenario city --report loop.html"},
	"inspect":     {"export.csv", "export.csv --mapping export.yaml --json"},
	"estimate":    {"drives.parquet --out settings.csv"},
	"ingest":      {"drives.parquet --nats nats://127.0.0.1:4222", "--follow growing.csv --mapping export.yaml"},
	"route":       {"--nats nats://127.0.0.1:4222", "--subject vendor.reports --mapping oran"},
	"process":     {"--in drives.parquet --out data", "--out data --nats nats://127.0.0.1:4222"},
	"train":       {"--data data --out model.safetensors", "--follow --nats nats://127.0.0.1:4222"},
	"predict":     {"--model model.safetensors --in drives.parquet --out predicted", "--nats nats://127.0.0.1:4222 --metrics :9090", "--shadow --model challenger --nats nats://127.0.0.1:4222"},
	"evaluate":    {"--model model.safetensors --in other-drives.parquet --report report.html", "--model model.safetensors --scenario paper-nlos", "--model old.safetensors --model new.safetensors --in data", "--triggers predicted --in drives.parquet"},
	"explain":     {"--ue 7 --at 2026-01-01T00:00:03.47Z --nats nats://127.0.0.1:4222", "--ue 7 --in drives.parquet --model model.safetensors"},
	"model":       {"promote model.safetensors --nats nats://127.0.0.1:4222", "export model.safetensors --out model.onnx"},
	"archive":     {"--out archive --nats nats://127.0.0.1:4222"},
	"replay":      {"--into trial --speed 1", "--archive archive --from 2026-01-01T08:00:00Z --ue 7"},
	"status":      {"--watch --nats nats://127.0.0.1:4222"},
	"repartition": {"96 --nats nats://127.0.0.1:4222"},
	"retire":      {"archiver"},
	"delete":      {"trial"},
	"tail":        {"triggers --nats nats://127.0.0.1:4222", "rejects --all"},
	"completion":  {"bash >> ~/.bashrc"},
}

func addExamples(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		if lines := examples[command.Name]; lines != nil {
			prefix := "\n\teshop " + command.Name + " "
			command.Detail = "Examples:\n" + prefix + strings.Join(lines, prefix)
		}
	}
	return nil
}
