package davit

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"davit.dev/sdk/internal/host"
)

// PermitRedfish allows a method on the matching paths of any BMC. In the pattern, * is one segment and a final ** any
// number of them.
func (m *Manager) PermitRedfish(method, pattern string) {
	m.redfish = append(m.redfish, document{"method": method, "path": pattern})
}

// BMCTarget says how to reach a BMC. The package metal makes one for a Server.
type BMCTarget struct {
	// Origin is http://host:port or https://host:port.
	Origin string
	// Login names an object with username and password in its data or stringData, on which the plugin has the verb
	// Use. Without it, only the service root can be read.
	Login Object
	// CertificateSHA256 is the fingerprint, in hex, of the only TLS certificate to accept.
	CertificateSHA256 *string
	// LegacyTLS also allows the protocols and ciphers that are all that old BMCs offer.
	LegacyTLS bool
	// Subject represents the hardware that writes affect. Policies see it.
	Subject Object
}

// BMC is a handle on one BMC, which is valid until the call ends. The host logs in, so the plugin sees no password.
//
// If the BMC answers with a status other than 2xx, a method returns both the response and an Error with the reason
// BMCRefused that quotes the BMC.
type BMC struct {
	handle   uint32
	subjects []objectRef
}

// OpenBMC makes a handle, without sending anything to the BMC.
func OpenBMC(target BMCTarget) (*BMC, error) {
	access := document{"origin": target.Origin, "certificateSha256": target.CertificateSHA256, "legacyTls": target.LegacyTLS}
	if target.Login != nil {
		fields := func(key string) []document {
			return []document{
				{"pointer": "/data/" + key, "encoding": "base64"},
				{"pointer": "/stringData/" + key, "encoding": "text"},
			}
		}
		access["credentials"] = document{
			"object":   objectRefOf(target.Login),
			"username": fields("username"),
			"password": fields("password"),
		}
	}
	handle, err := host.Call().OpenBMC(encode(access))
	if err != nil {
		return nil, fromHost(err)
	}
	bmc := &BMC{handle: handle, subjects: []objectRef{}}
	if target.Subject != nil {
		bmc.subjects = append(bmc.subjects, objectRefOf(target.Subject))
	}
	return bmc, nil
}

// ReadOption changes a read from a BMC.
type ReadOption func(options document)

// MaxAge accepts a reply from the host's cache that is no older than this.
func MaxAge(age time.Duration) ReadOption {
	return func(o document) { o["maxAgeMs"] = age.Milliseconds() }
}

// Poll has the host go on polling the resource, and reconcile again when one of these properties changes, or any if
// none is given. Polling stops at the end of the next reconcile, unless that asks for it again.
func Poll(interval time.Duration, paths ...string) ReadOption {
	pointers := []string{}
	for _, path := range paths {
		pointers = append(pointers, pointerTo(path))
	}
	return func(o document) { o["poll"] = document{"intervalMs": interval.Milliseconds(), "fields": pointers} }
}

// Members reads every member of a collection. The body then has the resources in "members", and the links to those
// that could not be read in "failed".
func Members(options document) { options["members"] = true }

// SendOption changes a write to a BMC.
type SendOption func(options document)

// IfMatch makes a PATCH or a PUT fail with a Conflict unless the resource still has this ETag. An empty one, from a
// BMC that has none, sets no condition.
func IfMatch(etag string) SendOption {
	return func(o document) {
		if etag != "" {
			o["ifMatch"] = etag
		}
	}
}

// Purpose says in the audit log what a request is for.
func Purpose(text string) SendOption { return func(o document) { o["purpose"] = text } }

// Erases tells Policies and the audit log that a request leads to the erasing of disks.
func Erases(options document) { options["erases"] = true }

// Get reads a resource, and decodes it unless into is nil.
func (b *BMC) Get(_ context.Context, link string, into any, options ...ReadOption) (*Response, error) {
	chosen := document{}
	for _, option := range options {
		option(chosen)
	}
	reply, refusal := host.Call().ReadBMC(b.handle, pathOf(link), encode(chosen))
	response, err := judge("GET "+link, reply, refusal)
	if err == nil && into != nil {
		err = response.Decode(into)
	}
	return response, err
}

// Post sends the body as JSON.
func (b *BMC) Post(_ context.Context, link string, body any, options ...SendOption) (*Response, error) {
	return b.send(host.Post, "POST", link, body, options)
}

// Patch sends the body as JSON.
func (b *BMC) Patch(_ context.Context, link string, body any, options ...SendOption) (*Response, error) {
	return b.send(host.Patch, "PATCH", link, body, options)
}

// Put sends the body as JSON.
func (b *BMC) Put(_ context.Context, link string, body any, options ...SendOption) (*Response, error) {
	return b.send(host.Put, "PUT", link, body, options)
}

// Delete deletes a resource.
func (b *BMC) Delete(_ context.Context, link string, options ...SendOption) (*Response, error) {
	return b.send(host.Delete, "DELETE", link, nil, options)
}

func (b *BMC) send(method host.Method, name, link string, body any, options []SendOption) (*Response, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	chosen := document{"subjects": b.subjects}
	for _, option := range options {
		option(chosen)
	}
	reply, refusal := host.Call().SendBMC(b.handle, method, pathOf(link), encoded, encode(chosen))
	return judge(name+" "+link, reply, refusal)
}

// pathOf removes the scheme and host from a link, since requests go to the BMC that was opened.
func pathOf(link string) string {
	for _, prefix := range [...]string{"https://", "http://", "//"} {
		if rest, ok := strings.CutPrefix(link, prefix); ok {
			_, path, _ := strings.Cut(rest, "/")
			return "/" + path
		}
	}
	return link
}

// judge turns a reply whose status is not 2xx into an error.
func judge(request string, reply host.Reply, refusal *host.Error) (*Response, error) {
	if refusal != nil {
		return nil, fromHost(refusal)
	}
	class := Invalid
	switch {
	case reply.Status/100 == 2:
		return responseOf(reply), nil
	case reply.Status == 404, reply.Status == 410:
		class = NotFound
	case reply.Status >= 500:
		class = Unreachable
	}
	err := Errorf(class, "BMCRefused", "the BMC answered %s with %d: %s", request, reply.Status, quote(reply.Body))
	return responseOf(reply), err
}

// quote returns what a Redfish error says. BMCs put its details in either of two places, as a list or alone.
func quote(body []byte) string {
	type holder struct {
		Message string
		Info    json.RawMessage `json:"@Message.ExtendedInfo"`
	}
	var reply struct {
		holder
		Error holder
	}
	_ = json.Unmarshal(body, &reply)
	var details []string
	for _, info := range []json.RawMessage{reply.Error.Info, reply.Info} {
		var messages []struct{ Message, MessageID string }
		if json.Unmarshal(info, &messages) != nil {
			_ = json.Unmarshal([]byte("["+string(info)+"]"), &messages)
		}
		for _, message := range messages {
			if text := cmp.Or(message.Message, message.MessageID); text != "" {
				details = append(details, text)
			}
		}
	}
	return cmp.Or(strings.Join(details, " "), reply.Error.Message, "no reason given")
}
