// Package metal resolves a Server to its BMC's address and login, and opens the connection.
package metal

import (
	"context"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	davit "davit.dev/sdk"
)

const (
	certificatePin = "davit.dev/certificate-sha256"
	legacyTLS      = "davit.dev/legacy-tls"
)

// Machines opens the BMCs of Servers.
type Machines struct {
	client   *davit.Client
	settings struct {
		Insecure bool `setting:"insecure" default:"true" description:"Use plain HTTP for a BMC that names no scheme"`
	}
}

// Machine is a Server, and a handle on its BMC.
type Machine struct {
	*davit.BMC
	Server *Server
	// SystemURI is the path of the machine's ComputerSystem.
	SystemURI string
}

// NewMachines declares the caches, the permissions and the setting "insecure" that Open needs. The plugin must still
// permit its own Redfish requests.
func NewMachines(m *davit.Manager) *Machines {
	for _, object := range []davit.Object{&Server{}, &BMC{}, &Endpoint{}} {
		m.Register(object, APIVersion)
		m.Cache(object)
	}
	m.Register(&BMCSecret{}, APIVersion)
	m.Permit(&BMCSecret{}, davit.Use)
	machines := &Machines{client: m.GetClient()}
	m.Settings(&machines.settings)
	m.WarnOfSetting("insecure", true, "passwords go in clear to BMCs that name no scheme; pass --insecure=false to use HTTPS")
	return machines
}

// Open opens the BMC of the Server that has this name. The error is of the kind NotFound only if there is no such
// Server.
func (m *Machines) Open(ctx context.Context, name string) (*Machine, error) {
	server := &Server{}
	if err := m.client.Get(ctx, davit.ObjectKey{Name: name}, server); err != nil {
		return nil, err
	}
	access, holder, err := m.resolve(ctx, server)
	if err != nil {
		return nil, err
	}
	target, err := targetOf(access, holder.GetAnnotations(), m.settings.Insecure)
	if err != nil {
		return nil, err
	}
	if server.Spec.SystemURI == "" {
		return nil, davit.Errorf(davit.Invalid, "NoSystemURI", "Server %q has no spec.systemURI yet", name)
	}
	target.Subject = server
	bmc, err := davit.OpenBMC(target)
	if err != nil {
		return nil, err
	}
	return &Machine{BMC: bmc, Server: server, SystemURI: server.Spec.SystemURI}, nil
}

// resolve returns how to reach a Server's BMC, and the object whose annotations say how to use TLS with it.
func (m *Machines) resolve(ctx context.Context, server *Server) (InlineBMC, davit.Object, error) {
	if server.Spec.BMCRef == nil {
		if server.Spec.BMC == nil {
			return InlineBMC{}, nil, davit.Errorf(davit.Invalid, "NoBMC", "the Server has neither spec.bmcRef nor spec.bmc")
		}
		return *server.Spec.BMC, server, nil
	}
	var bmc BMC
	if err := m.follow(ctx, "BMC", *server.Spec.BMCRef, &bmc); err != nil {
		return InlineBMC{}, nil, err
	}
	endpoint := Endpoint{Spec: bmc.Spec.Access}
	if reference := bmc.Spec.EndpointRef; reference != nil {
		if err := m.follow(ctx, "Endpoint", *reference, &endpoint); err != nil {
			return InlineBMC{}, nil, err
		}
	}
	return InlineBMC{endpoint.Spec.IP, bmc.Spec.Protocol, bmc.Spec.BMCSecretRef}, &bmc, nil
}

func (m *Machines) follow(ctx context.Context, kind string, reference LocalRef, into davit.Object) error {
	err := m.client.Get(ctx, davit.ObjectKey{Name: reference.Name}, into)
	if davit.IsNotFound(err) {
		return davit.Errorf(davit.Invalid, kind+"NotFound", "%s %q does not exist", kind, reference.Name)
	}
	return err
}

func targetOf(access InlineBMC, annotations map[string]string, insecure bool) (davit.BMCTarget, error) {
	switch access.Protocol.Name {
	case "Redfish", "RedfishLocal", "RedfishKube", "RedfishWithRegistryPatch":
	default:
		const format = "the protocol %q is not Redfish, RedfishLocal, RedfishKube or RedfishWithRegistryPatch"
		return davit.BMCTarget{}, davit.Errorf(davit.Invalid, "UnknownProtocol", format, access.Protocol.Name)
	}
	origin, err := originOf(access.Address, access.Protocol, insecure)
	target := davit.BMCTarget{Origin: origin, Login: &BMCSecret{ObjectMeta: metav1.ObjectMeta{Name: access.BMCSecretRef.Name}}}
	if pin, isPinned := annotations[certificatePin]; isPinned {
		target.CertificateSHA256 = &pin
	}
	target.LegacyTLS, _ = strconv.ParseBool(strings.TrimSpace(annotations[legacyTLS]))
	return target, err
}
