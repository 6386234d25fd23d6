package metal

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// APIVersion is the group and the version of the metal kinds.
const APIVersion = "metal.ironcore.dev/v1alpha1"

// LocalRef names another object.
type LocalRef struct {
	Name string `json:"name" description:"The object's name."`
}

// Server is the part of a Server that leads to its BMC, and the gist of its status.
type Server struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              ServerSpec   `json:"spec,omitzero"`
	Status            ServerStatus `json:"status,omitzero"`
}

// ServerSpec says where a machine is managed. BMCRef takes precedence over BMC.
type ServerSpec struct {
	SystemURI string     `json:"systemURI,omitempty"`
	BMCRef    *LocalRef  `json:"bmcRef,omitempty"`
	BMC       *InlineBMC `json:"bmc,omitempty"`
}

// ServerStatus is the state of a machine.
type ServerStatus struct {
	State      string `json:"state,omitempty"`
	PowerState string `json:"powerState,omitempty"`
}

// InlineBMC is a BMC that has no object of its own.
type InlineBMC struct {
	Address      string   `json:"address"`
	Protocol     Protocol `json:"protocol"`
	BMCSecretRef LocalRef `json:"bmcSecretRef"`
}

// Protocol says how to talk to a BMC.
type Protocol struct {
	Name   string `json:"name"`
	Port   int32  `json:"port"`
	Scheme string `json:"scheme,omitempty"`
}

// BMC is the part of a BMC that has its address and login.
type BMC struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              BMCSpec `json:"spec,omitzero"`
}

// BMCSpec says how to reach a BMC. EndpointRef takes precedence over Access.
type BMCSpec struct {
	Access       EndpointSpec `json:"access,omitzero"`
	EndpointRef  *LocalRef    `json:"endpointRef,omitempty"`
	BMCSecretRef LocalRef     `json:"bmcSecretRef"`
	Protocol     Protocol     `json:"protocol"`
}

// Endpoint is a device on the management network.
type Endpoint struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              EndpointSpec `json:"spec,omitzero"`
}

// EndpointSpec is a device's address.
type EndpointSpec struct {
	IP string `json:"ip,omitempty"`
}

// BMCSecret names a login. Only the host reads its contents.
type BMCSecret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}
