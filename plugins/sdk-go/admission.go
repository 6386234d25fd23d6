package davit

import (
	"context"
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"davit.dev/sdk/internal/patch"
)

// Operation is what an admission request does to its object.
type Operation string

const (
	OnCreate Operation = "CREATE"
	OnUpdate Operation = "UPDATE"
	OnDelete Operation = "DELETE"
)

// pointer is satisfied by *T, where T is the struct of a kind.
type pointer[T any] interface {
	*T
	Object
}

type admissionRequest struct {
	Mutating          bool
	Kind              struct{ Group, Kind string }
	Object, OldObject *json.RawMessage
}

type webhook struct {
	Kind       kind        `json:"kind"`
	Operations []Operation `json:"operations"`
	mutating   bool
	// review returns the merge patch of a request that is admitted, if there is one.
	review func(context.Context, admissionRequest) (document, error)
}

func (m *Manager) addWebhook(hook webhook) {
	for _, other := range m.webhooks {
		if other.Kind == hook.Kind && other.mutating == hook.mutating {
			panic("davit: " + hook.Kind.Kind + " can have only one validator and one defaulter")
		}
	}
	if len(hook.Operations) == 0 {
		hook.Operations = []Operation{OnCreate, OnUpdate}
	}
	m.webhooks = append(m.webhooks, hook)
}

// decodePair decodes an object's two states, of which one may be missing.
func decodePair[T any, P pointer[T]](old, current []byte) (before, after P, err error) {
	if old != nil {
		before = new(T)
		err = decode(old, before)
	}
	if current != nil && err == nil {
		after = new(T)
		err = decode(current, after)
	}
	return before, after, err
}

func bytesOf(object *json.RawMessage) []byte {
	if object == nil {
		return nil
	}
	return *object
}

// AddValidator declares a validating webhook, by default for creations and updates. old is nil for a creation, and
// current for a deletion. An error refuses the request, and a *field.Error names the field. A webhook can read the
// caches, but cannot change anything.
func AddValidator[T any, P pointer[T]](m *Manager, validate func(ctx context.Context, old, current P) error, on ...Operation) {
	review := func(ctx context.Context, request admissionRequest) (document, error) {
		old, current, err := decodePair[T, P](bytesOf(request.OldObject), bytesOf(request.Object))
		if err != nil {
			return nil, err
		}
		return nil, validate(ctx, old, current)
	}
	m.addWebhook(webhook{Kind: kindOf(P(new(T))), Operations: on, review: review})
}

// AddDefaulter declares a mutating webhook, by default for creations and updates. The object is admitted with the
// changes that mutate makes, and the fields that its type lacks are left alone.
func AddDefaulter[T any, P pointer[T]](m *Manager, mutate func(ctx context.Context, object P) error, on ...Operation) {
	review := func(ctx context.Context, request admissionRequest) (document, error) {
		_, object, err := decodePair[T, P](nil, bytesOf(request.Object))
		if err != nil || object == nil {
			return nil, err
		}
		if err := mutate(ctx, object); err != nil {
			return nil, err
		}
		return patch.Of(*request.Object, object)
	}
	m.addWebhook(webhook{Kind: kindOf(P(new(T))), Operations: on, mutating: true, review: review})
}

// review returns the contract's Verdict or Mutation.
func (m *Manager) review(encoded []byte) []byte {
	var request admissionRequest
	var changes document
	err := json.Unmarshal(encoded, &request)
	for _, hook := range m.webhooks {
		concerns := hook.Kind.Kind == request.Kind.Kind && hook.Kind.group() == request.Kind.Group
		if err == nil && concerns && hook.mutating == request.Mutating {
			changes, err = hook.review(m.start(), request)
			break
		}
	}
	switch invalid, namesField := errors.AsType[*field.Error](err); {
	case namesField:
		reason, message := string(invalid.Type), invalid.ErrorBody()
		return encode(document{"verdict": "invalid", "field": invalid.Field, "reason": reason, "message": message})
	case err != nil:
		return encode(document{"verdict": "forbid", "message": err.Error()})
	case len(changes) > 0:
		return encode(document{"verdict": "allow", "patch": changes})
	}
	return encode(document{"verdict": "allow"})
}
