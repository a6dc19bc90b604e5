// Command client plays a gNB with one UE: it publishes the UE's reports, and prints the first trigger
// for it. It needs 'eshop bus' and 'eshop predict' running.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"eshop/producers/client"
	"eshop/schemas"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), time.Minute, errors.New("no trigger came; is 'eshop predict' running?"))
	defer cancel()
	connection, err := client.Connect(ctx, cmp.Or(os.Getenv("ESHOP_NATS"), "nats://127.0.0.1:4222"), cmp.Or(os.Getenv("ESHOP_NAMESPACE"), "default"))
	if err != nil {
		return err
	}
	defer connection.Close()
	triggers, err := connection.Subscribe(ctx)
	if err != nil {
		return err
	}

	// The UE leaves cell 101 for cell 202, by a dB every 40 ms.
	ue, now := fmt.Sprint("phone ", os.Getpid()), schemas.TimeOf(time.Now())
	var records []schemas.Record
	for step := range 15 {
		now = now.Add(40 * time.Millisecond)
		records = append(records, schemas.Record{Kind: schemas.KindReport, UE: ue, Time: now, Serving: "101", Cells: []schemas.Cell{
			{ID: "101", RSRP: -80}, {ID: "202", RSRP: -90 + float32(step)},
		}})
	}
	if err := connection.Publish(ctx, append(records, schemas.Record{Kind: schemas.KindClose, UE: ue, Time: now})...); err != nil {
		return err
	}

	done := errors.New("done")
	err = triggers.Each(ctx, func(trigger schemas.Trigger) error {
		if trigger.UE != ue {
			return nil
		}
		fmt.Printf("%s cell %s for %s, until %s\n", trigger.Action, trigger.Target, trigger.UE, trigger.Expires)
		return done
	})
	if errors.Is(err, done) {
		return nil
	}
	return err
}
