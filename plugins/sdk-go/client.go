package davit

import (
	"context"
	"encoding/json"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/sdk/internal/host"
	"davit.dev/sdk/internal/patch"
)

// Client reads from the host's caches and writes to the API server. Create, Update, Patch and Apply replace their
// argument with the object as it was stored.
type Client struct {
	Reader
	fieldOwner string
}

// Create creates an object. If its name is empty, one is made from its GenerateName.
func (c *Client) Create(_ context.Context, object Object) error {
	body, err := patch.Document(object)
	if err != nil {
		return err
	}
	stored, refusal := host.Call().Create(refOf(object), encode(body))
	if refusal != nil && ErrorKind(refusal.Kind) == Conflict {
		refusal.Reason = string(metav1.StatusReasonAlreadyExists)
	}
	return adopt(object, stored, refusal)
}

// Update writes what has changed in the object since it was read, apart from its status. It fails with a Conflict if
// somebody else has changed the object since. Fields that the type lacks are left alone, and if nothing has changed,
// nothing is sent.
func (c *Client) Update(_ context.Context, object Object) error { return update(object, false) }

// StatusWriter writes the status subresource.
type StatusWriter struct{}

// Status returns the writer of the status subresource.
func (c *Client) Status() StatusWriter { return StatusWriter{} }

// Update is like the client's Update, for the status alone.
func (StatusWriter) Update(_ context.Context, object Object) error { return update(object, true) }

func update(object Object, status bool) error {
	original, err := originalOf(object)
	if err != nil {
		return err
	}
	changes, err := patch.Of(original, object)
	if err != nil {
		return err
	}
	for name := range changes {
		if (name == "status") != status || name == "apiVersion" || name == "kind" {
			delete(changes, name)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	metadataOf(changes)["resourceVersion"] = object.GetResourceVersion()
	return send(object, changes, document{"status": status})
}

// originalOf returns the JSON from which the object was decoded.
func originalOf(object Object) ([]byte, error) {
	target, key := kindOf(object), ObjectKeyFromObject(object)
	if original, ok := originals[versionOf(target, object)]; ok {
		return original, nil
	}
	if object.GetResourceVersion() == "" {
		return nil, Errorf(Invalid, "Invalid", "%s must be read before it is updated", describe(target, key))
	}
	current, err := (&Reader{live: true}).fetch(target, key)
	if err != nil {
		return nil, err
	}
	var envelope struct {
		Metadata struct{ ResourceVersion string }
	}
	if json.Unmarshal(current, &envelope) != nil || envelope.Metadata.ResourceVersion != object.GetResourceVersion() {
		return nil, Errorf(Conflict, "Conflict", "%s has changed since it was read", describe(target, key))
	}
	return current, nil
}

// Patch sends a JSON merge patch, whatever the object's version. The object needs only its namespace and name.
func (c *Client) Patch(_ context.Context, object Object, mergePatch []byte) error {
	if !json.Valid(mergePatch) {
		return errors.New("the merge patch is not JSON")
	}
	return send(object, json.RawMessage(mergePatch), document{})
}

// ApplyOption changes an Apply.
type ApplyOption func(options document)

// FieldOwner names the field manager of an Apply. The default is the plugin's name.
func FieldOwner(name string) ApplyOption { return func(o document) { o["applyAs"] = name } }

// ForceOwnership lets an Apply take over the fields of other managers. Without it, they cause a Conflict.
func ForceOwnership(options document) { delete(options, "unforced") }

// Apply sends a server-side apply of the object without its status, which creates it if it does not exist. The plugin
// comes to own every field in the object's JSON, so build the object afresh.
func (c *Client) Apply(_ context.Context, object Object, options ...ApplyOption) error {
	body, err := patch.Document(object)
	if err != nil {
		return err
	}
	target := kindOf(object)
	body["apiVersion"], body["kind"] = target.APIVersion, target.Kind
	delete(body, "status")
	delete(metadataOf(body), "managedFields")
	chosen := document{"applyAs": c.fieldOwner, "unforced": true}
	for _, option := range options {
		option(chosen)
	}
	return send(object, body, chosen)
}

// Scale sets the replicas through the scale subresource, and leaves the argument as it is.
func (c *Client) Scale(_ context.Context, object Object, replicas int32) error {
	body := encode(document{"spec": document{"replicas": replicas}})
	_, err := host.Call().Patch(refOf(object), body, encode(document{"scale": true}))
	return fromHost(err)
}

// DeleteOption changes a Delete.
type DeleteOption func(options document)

// PropagationPolicy says what becomes of a deleted object's dependents. The default is Background.
func PropagationPolicy(policy metav1.DeletionPropagation) DeleteOption {
	return func(o document) { o["propagationPolicy"] = policy }
}

// IfResourceVersion makes a Delete fail with a Conflict unless the object has this version.
func IfResourceVersion(version string) DeleteOption {
	return func(o document) { o["resourceVersion"] = version }
}

// Delete deletes an object. If that has a UID, a later object of the same name is safe.
func (c *Client) Delete(_ context.Context, object Object, options ...DeleteOption) error {
	chosen := document{}
	if uid := object.GetUID(); uid != "" {
		chosen["uid"] = uid
	}
	for _, option := range options {
		option(chosen)
	}
	return fromHost(host.Call().Delete(refOf(object), encode(chosen)))
}

// Evict evicts a Pod. If its PodDisruptionBudget refuses, the error is of the kind Unreachable.
func (c *Client) Evict(ctx context.Context, pod Object) error {
	return c.Delete(ctx, pod, func(o document) { o["evict"] = true })
}

func metadataOf(object document) document {
	if _, ok := object["metadata"].(document); !ok {
		object["metadata"] = document{}
	}
	return object["metadata"].(document)
}

func send(object Object, body any, options document) error {
	stored, refusal := host.Call().Patch(refOf(object), encode(body), encode(options))
	return adopt(object, stored, refusal)
}

// adopt puts the reply to a write into the object.
func adopt(object Object, stored []byte, refusal *host.Error) error {
	if refusal != nil {
		return fromHost(refusal)
	}
	var reply struct{ Metadata metav1.ObjectMeta }
	if err := json.Unmarshal(stored, &reply); err != nil {
		return err
	}
	// A plugin that may not read the kind gets only the object's identity, which must not wipe out the rest.
	if identity := reply.Metadata; identity.CreationTimestamp.IsZero() {
		object.SetName(identity.Name)
		object.SetUID(identity.UID)
		object.SetResourceVersion(identity.ResourceVersion)
		return nil
	}
	target := kindOf(object)
	if err := (&Reader{live: true}).load(target, stored, object); err != nil {
		return err
	}
	originals[versionOf(target, object)] = stored
	return nil
}
