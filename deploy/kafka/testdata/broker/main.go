// Broker runs kfake, franz-go's implementation of Kafka's protocol, until it is killed. It keeps its data across a kill.
//
//	broker ADDRESS FOLDER TOPIC...
package main

import (
	"log"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

const partitions = 4

func main() {
	address, folder, topics := os.Args[1], os.Args[2], os.Args[3:]
	_, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, address) }),
		kfake.DataDir(folder),
		kfake.SyncWrites(),
		kfake.SeedTopics(partitions, topics...),
		kfake.GroupMinSessionTimeout(time.Second),
	)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening")
	select {}
}
