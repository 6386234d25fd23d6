package davit

import (
	"context"
	"errors"

	"davit.dev/sdk/internal/host"
)

type informer struct {
	Name   string `json:"name"`
	Kind   kind   `json:"kind"`
	notify func(ctx context.Context, old, current []byte) error
}

// AddInformer passes every change of a kind to notify, in order for each object, starting with an addition for each
// that exists. old is nil for an addition, and current for a deletion. After an error the host sends the event again.
func AddInformer[T any, P pointer[T]](m *Manager, name string, notify func(ctx context.Context, old, current P) error) {
	decoding := func(ctx context.Context, old, current []byte) error {
		before, after, err := decodePair[T, P](old, current)
		if err != nil {
			// An error would bring the same event back for ever.
			LoggerFrom(ctx).Error(err, "the informer "+name+" passes over an object that cannot be read")
			return nil
		}
		return notify(ctx, before, after)
	}
	m.informers = append(m.informers, informer{name, m.watch(kindOf(P(new(T)))).Kind, decoding})
}

func (m *Manager) notify(name string, old, current []byte) *host.Error {
	for _, i := range m.informers {
		if i.Name == name {
			return toHost(i.notify(m.start(), old, current))
		}
	}
	return toHost(errors.New("the plugin has no informer named " + name))
}
