// The plugin server-beacon makes a Server's light blink, so that somebody in the aisle can find the machine.
package main

import (
	davit "davit.dev/sdk"
	"davit.dev/sdk/metal"
)

const finalizer = "example.com/server-beacon"

func init() {
	mgr := davit.NewManager(davit.Options{
		Name:        "server-beacon",
		Version:     "0.1.0",
		Description: "Makes a Server's light blink for a while",
	})
	mgr.Define(&ServerBeacon{}, davit.Definition{
		APIVersion:  "example.com/v1alpha1",
		Plural:      "serverbeacons",
		Description: "Makes a Server's light blink for a while.",
		Columns: []davit.Column{
			{Name: "Server", JSONPath: ".spec.serverRef.name"},
			{Name: "State", JSONPath: ".status.state"},
		},
	})
	mgr.PermitRedfish("PATCH", "/redfish/v1/Systems/*")
	davit.NewControllerManagedBy(mgr).
		For(&ServerBeacon{}, davit.OnFields("spec")).
		Permit(&ServerBeacon{}, davit.Patch, davit.PatchStatus).
		Finalizer(finalizer).
		Complete(&reconciler{mgr.GetClient(), metal.NewMachines(mgr)})
}

// The host runs init and then calls the reconciler. It never runs main.
func main() {}
