// Command export prints simulated drives as a drive-test tool might export them, for docs/tutorial.md.
package main

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"eshop/producers/simulator/scenario"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

// indexZero is the level of NR's reporting index 0 (TS 38.133 clause 10.1.6.1).
const indexZero = -157

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	simulator, err := sim.New(scenario.BuiltIn("paper-los"), sim.Config{UEs: 40, Duration: 20 * time.Second, Seed: 1, ByUE: true})
	if err != nil {
		return err
	}
	table := csv.NewWriter(os.Stdout)
	table.Comma = ';'
	rows := [][]string{{"Drive test export"}, strings.Split("Logged;Device;Serving PCI;Serving RSRP;N1 PCI;N1 RSRP;N2 PCI;N2 RSRP", ";")}
	err = simulator.Produce(context.Background(), func(batch *schemas.Batch) error {
		for _, record := range batch.Records {
			if record.Kind != schemas.KindReport {
				continue
			}
			row := []string{time.UnixMicro(int64(record.Time)).UTC().AddDate(0, 1, 2).Format("02/01/2006 15:04:05,000"), record.UE}
			for _, cell := range slices.SortedFunc(slices.Values(record.Cells), func(a, b schemas.Cell) int { return cmp.Compare(b.RSRP, a.RSRP) }) {
				place := len(row)
				if cell.ID == record.Serving {
					place = 2
				}
				row = slices.Insert(row, place, cell.ID, fmt.Sprint(cell.RSRP-indexZero))
			}
			rows = append(rows, row)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return table.WriteAll(rows)
}
