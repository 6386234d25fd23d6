package davit

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"davit.dev/sdk/internal/host"
)

// Request names the object to reconcile, which may have been deleted.
type Request struct{ types.NamespacedName }

// Result says when to reconcile again. The zero value waits for a change.
type Result struct{ RequeueAfter time.Duration }

// Reconciler reconciles one object. The host retries after an error, with backoff, unless it is a TerminalError.
type Reconciler interface {
	Reconcile(context.Context, Request) (Result, error)
}

// ReconcilerFunc makes a Reconciler of a function.
type ReconcilerFunc func(context.Context, Request) (Result, error)

// Reconcile calls the function.
func (f ReconcilerFunc) Reconcile(ctx context.Context, req Request) (Result, error) {
	return f(ctx, req)
}

// Builder declares a controller. Start with For, and end with Complete.
type Builder struct {
	manager    *Manager
	reconciler Reconciler
	controller controller
}

type controller struct {
	Kind      kind      `json:"kind"`
	Triggers  []trigger `json:"triggers"`
	Serial    bool      `json:"serial,omitempty"`
	Finalizer string    `json:"finalizer,omitempty"`
}

type trigger struct {
	Kind   kind     `json:"kind"`
	Keys   any      `json:"keys"`
	Fields []string `json:"fields,omitempty"`
}

// Predicate limits the updates that count as a change. Creations and deletions always count.
type Predicate struct{ paths []string }

// OnFields counts an update only if one of these fields changes. A path is like spec.replicas, or a JSON pointer.
func OnFields(paths ...string) Predicate { return Predicate{paths} }

// Handler says which of a controller's objects a change to another object concerns. The host evaluates it.
type Handler struct{ keys, path string }

// EnqueueReferencedAt queues the object that the changed one names in a {namespace, name} reference at this path.
func EnqueueReferencedAt(path string) Handler { return Handler{"referencedAt", path} }

// EnqueueNamingItAt queues the controller's objects that have the changed one's name at this path.
func EnqueueNamingItAt(path string) Handler { return Handler{"namingItAt", path} }

// NewControllerManagedBy starts to declare a controller.
func NewControllerManagedBy(m *Manager) *Builder { return &Builder{manager: m} }

// For names the kind that the controller reconciles.
func (b *Builder) For(object Object, predicates ...Predicate) *Builder {
	b.controller.Kind = kindOf(object)
	return b.trigger(object, "itself", predicates)
}

// Owns also reconciles an object when one of this kind changes that it owns.
func (b *Builder) Owns(object Object, predicates ...Predicate) *Builder {
	return b.trigger(object, "owner", predicates)
}

// Watches also reconciles the objects that the handler finds for a changed object of this kind.
func (b *Builder) Watches(object Object, handler Handler, predicates ...Predicate) *Builder {
	b.trigger(object, document{handler.keys: pointerTo(handler.path)}, predicates)
	if handler.keys == "namingItAt" {
		b.manager.watch(b.controller.Kind).index(handler.path)
	}
	return b
}

// Permit allows the plugin these verbs on this object's kind, like the manager's Permit.
func (b *Builder) Permit(object Object, verbs ...Verb) *Builder {
	b.manager.Permit(object, verbs...)
	return b
}

// Finalizer declares the finalizer that the reconciler adds, so that the operator can say who waits for the plugin.
func (b *Builder) Finalizer(name string) *Builder {
	b.controller.Finalizer = name
	return b
}

// Serial limits the controller to one reconcile at a time, whatever the object.
func (b *Builder) Serial() *Builder {
	b.controller.Serial = true
	return b
}

// Complete adds the controller to the plugin.
func (b *Builder) Complete(reconciler Reconciler) {
	b.requireFor()
	b.reconciler = reconciler
	b.manager.controllers = append(b.manager.controllers, b)
}

func (b *Builder) requireFor() {
	if b.controller.Kind == (kind{}) {
		panic("davit: a controller must start with For")
	}
}

func (b *Builder) trigger(object Object, keys any, predicates []Predicate) *Builder {
	b.requireFor()
	added := trigger{Kind: b.manager.watch(kindOf(object)).Kind, Keys: keys}
	for _, predicate := range predicates {
		for _, path := range predicate.paths {
			added.Fields = append(added.Fields, pointerTo(path))
		}
	}
	b.controller.Triggers = append(b.controller.Triggers, added)
	return b
}

func (m *Manager) reconcile(key host.Ref) host.Outcome {
	for _, b := range m.controllers {
		if b.controller.Kind == (kind{key.APIVersion, key.Kind}) {
			result, err := b.reconciler.Reconcile(m.start(), Request{ObjectKey{Namespace: key.Namespace, Name: key.Name}})
			_, isTerminal := errors.AsType[terminalError](err)
			return host.Outcome{After: result.RequeueAfter, Err: toHost(err), Terminal: isTerminal}
		}
	}
	return host.Outcome{Err: toHost(errors.New("the plugin has no controller for " + key.Kind)), Terminal: true}
}

// start prepares a call of the plugin's own code.
func (m *Manager) start() context.Context {
	if len(m.settings) > 0 {
		if err := m.fillSettings(host.Call().Settings()); err != nil {
			panic(err)
		}
	}
	return context.Background()
}
