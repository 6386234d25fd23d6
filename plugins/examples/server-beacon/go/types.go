package main

import (
	"davit.dev/sdk/metal"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ServerBeacon makes a Server's light blink for a while. Its CustomResourceDefinition follows from these types.
type ServerBeacon struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              ServerBeaconSpec   `json:"spec"`
	Status            ServerBeaconStatus `json:"status,omitzero"`
}

// ServerBeaconSpec says which light blinks, and for how long.
type ServerBeaconSpec struct {
	ServerRef metal.LocalRef `json:"serverRef" rule:"self == oldSelf" description:"The Server whose light blinks."`
	Seconds   int32          `json:"seconds" minimum:"0" description:"How long the light blinks."`
}

// ServerBeaconStatus records the progress, since nothing else survives from one call to the next.
type ServerBeaconStatus struct {
	State string       `json:"state,omitempty" enum:"Blinking,Done" description:"Whether the light still blinks."`
	Since *metav1.Time `json:"since,omitempty" description:"When the light began to blink."`
}

const (
	stateBlinking = "Blinking"
	stateDone     = "Done"
)
