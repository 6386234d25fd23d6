package davit

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"strings"
	"time"
	"unicode"

	"davit.dev/sdk/internal/host"
)

const maxEventRunes = 1000

var eventKind = kind{"v1", "Event"}

// EventRecorder records Kubernetes Events, which kubectl describe shows beside an object.
type EventRecorder struct{}

// GetEventRecorder returns the recorder, and permits the plugin to create Events. Call it from func init.
func (m *Manager) GetEventRecorder() *EventRecorder {
	m.objectRules = withVerb(m.objectRules, eventKind, "", Create)
	return &EventRecorder{}
}

// Event records an Event of the type Normal or Warning. Repeating it for the same version of the object makes no
// second one. A failure is only logged, since it is no reason to fail a reconcile.
func (*EventRecorder) Event(about Object, eventType, reason, message string) {
	runes := []rune(message)
	message = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return -1
		}
		return r
	}, string(runes[:min(len(runes), maxEventRunes)]))
	// The name is the one that the Rust SDK gives, so porting a plugin repeats no Event.
	hash := fnv.New64a()
	fmt.Fprintf(hash, "Some(%q) Some(%q) %s %s", about.GetUID(), about.GetResourceVersion(), reason, message)
	key := ObjectKey{Namespace: cmp.Or(about.GetNamespace(), "default"), Name: fmt.Sprintf("davit.%016x", hash.Sum64())}

	target, now := kindOf(about), time.Now().UTC().Format(time.RFC3339)
	involved := document{"apiVersion": target.APIVersion, "kind": target.Kind, "name": about.GetName(), "uid": about.GetUID()}
	if namespace := about.GetNamespace(); namespace != "" {
		involved["namespace"] = namespace
	}
	_, err := host.Call().Create(eventKind.ref(key), encode(document{
		"involvedObject": involved,
		"type":           eventType,
		"reason":         reason,
		"message":        message,
		"source":         document{"component": "davit"},
		"firstTimestamp": now,
		"lastTimestamp":  now,
		"count":          1,
	}))
	if err != nil && ErrorKind(err.Kind) != Conflict {
		host.Call().Log(host.Warning, "the Event could not be recorded: "+err.Message, host.Place())
	}
}

// Eventf is like Event, with a formatted message.
func (r *EventRecorder) Eventf(about Object, eventType, reason, format string, args ...any) {
	r.Event(about, eventType, reason, fmt.Sprintf(format, args...))
}
