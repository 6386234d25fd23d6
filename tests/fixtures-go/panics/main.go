// A very small plugin that fails in the way that the name of a ConfigMap says.
package main

import (
	"fmt"
	"os"
	"time"

	"davit.dev/sdk/internal/host"
)

// klog reads the program's name in this way when it is initialized.
var program = os.Args[0]

const manifest = `{
	"format": 1,
	"name": "panics",
	"objects": [{"kind": {"apiVersion": "v1", "kind": "ConfigMap"}, "verbs": ["read"]}],
	"watches": [{"kind": {"apiVersion": "v1", "kind": "ConfigMap"}}],
	"controllers": [{
		"kind": {"apiVersion": "v1", "kind": "ConfigMap"},
		"triggers": [{"kind": {"apiVersion": "v1", "kind": "ConfigMap"}, "keys": "itself"}]
	}]
}`

func init() {
	host.Plugin = host.Exports{Describe: func() []byte { return []byte(manifest) }, Reconcile: reconcile}
}

func main() {}

func reconcile(key host.Ref) host.Outcome {
	switch key.Name {
	case "panic":
		fmt.Println("this line must not hide the panic")
		panic("the fixture gave up")
	case "goroutine":
		// The SDK cannot recover this panic, so Go's runtime sleeps, prints it and exits.
		go func() { panic("a goroutine gave up") }()
		time.Sleep(time.Millisecond)
	case "overstep":
		host.Call().Delete(key, []byte("{}"))
	case "garbage":
		// These copies add up to far more than a call's memory, so the collector runs between the imports.
		for range 2000 {
			object, _ := host.Call().CacheGet(key)
			garbage = append(make([]byte, 0, 100<<10), object...)
		}
	}
	host.Call().Log(host.Info, fmt.Sprintf("%s reconciled %s in %d", program, key.Name, time.Now().Year()), host.Place())
	return host.Outcome{}
}

var garbage []byte
