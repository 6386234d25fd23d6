package davit

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/sdk/internal/host"
)

// Options describe the plugin.
type Options struct {
	// Name has 1 to 63 lower-case letters, digits and dashes.
	Name        string
	Version     string
	Description string
}

// Manager collects what the plugin declares, and passes each of the host's calls to the right function.
type Manager struct {
	options     Options
	client      *Client
	objectRules []objectRule
	redfish     []document
	http        []document
	watches     []*watch
	controllers []*Builder
	definitions []func() document
	settings    []setting
	validators  []func() error
	webhooks    []webhook
	informers   []informer
	warnings    []document
}

// NewManager makes the plugin's manager. Call it once, from func init.
func NewManager(options Options) *Manager {
	m := &Manager{options: options, client: &Client{fieldOwner: options.Name}}
	host.Plugin = host.Exports{
		Describe:  m.describe,
		Check:     m.check,
		Reconcile: m.reconcile,
		Review:    m.review,
		Notify:    m.notify,
	}
	return m
}

// GetClient returns the client, which reads from the host's caches and writes to the API server.
func (m *Manager) GetClient() *Client { return m.client }

// GetAPIReader returns a reader that bypasses the caches. Use it before a decision that cannot be taken back.
func (m *Manager) GetAPIReader() *Reader { return &Reader{live: true} }

// Verb is an action on Kubernetes objects.
type Verb string

const (
	// Read covers Get and List. A kind that is cached has it already.
	Read Verb = "read"
	// Create covers Create. Apply takes both Create and Patch.
	Create Verb = "create"
	// Patch covers Update and Patch.
	Patch Verb = "patch"
	// PatchStatus covers Status().Update.
	PatchStatus Verb = "patch-status"
	// Delete covers Delete.
	Delete Verb = "delete"
	// Use lets the host log in with an object's contents, which the plugin never sees.
	Use Verb = "use"
	// Scale covers Scale.
	Scale Verb = "scale"
	// Evict covers Evict.
	Evict Verb = "eviction"
)

type objectRule struct {
	Kind      kind   `json:"kind"`
	Verbs     []Verb `json:"verbs"`
	Namespace string `json:"namespace,omitempty"`
}

// Permit allows the verbs on all objects of this object's kind. A request that nothing permits stops the call.
func (m *Manager) Permit(object Object, verbs ...Verb) { m.PermitIn("", object, verbs...) }

// PermitIn is like Permit, for one namespace. That may refer to a setting as $(name).
func (m *Manager) PermitIn(namespace string, object Object, verbs ...Verb) {
	for _, verb := range verbs {
		target := kindOf(object)
		switch verb {
		case Scale:
			target.Kind, verb = target.Kind+"/scale", Patch
		case Evict:
			target.Kind, verb = target.Kind+"/eviction", Create
		}
		m.objectRules = withVerb(m.objectRules, target, namespace, verb)
	}
}

func withVerb(rules []objectRule, target kind, namespace string, verb Verb) []objectRule {
	at := slices.IndexFunc(rules, func(r objectRule) bool { return r.Kind == target && r.Namespace == namespace })
	if at < 0 {
		return append(rules, objectRule{target, []Verb{verb}, namespace})
	}
	if !slices.Contains(rules[at].Verbs, verb) {
		rules[at].Verbs = append(rules[at].Verbs, verb)
	}
	return rules
}

// CacheOptions limit the cache of one kind.
type CacheOptions struct {
	// Namespace is the only one to cache. It may refer to a setting as $(name).
	Namespace string               `json:"namespace,omitempty"`
	Selector  metav1.LabelSelector `json:"selector,omitzero"`
	// Optional lets the plugin start even if the kind cannot be listed.
	Optional bool `json:"optional,omitempty"`
}

type watch struct {
	Kind kind `json:"kind"`
	CacheOptions
	Indexes [][]string `json:"indexes,omitempty"`
}

func (m *Manager) watch(target kind) *watch {
	for _, w := range m.watches {
		if w.Kind == target {
			return w
		}
	}
	m.watches = append(m.watches, &watch{Kind: target})
	return m.watches[len(m.watches)-1]
}

// Cache has the host cache this object's kind, so that the client can read it. For, Owns and Watches imply it.
func (m *Manager) Cache(object Object, options ...CacheOptions) {
	w := m.watch(kindOf(object))
	for _, given := range options {
		w.CacheOptions = given
	}
}

// IndexField caches this object's kind, and indexes it for a MatchingFields that has exactly these paths.
func (m *Manager) IndexField(object Object, paths ...string) { m.watch(kindOf(object)).index(paths...) }

func (w *watch) index(paths ...string) {
	var pointers []string
	for _, path := range paths {
		pointers = append(pointers, pointerTo(path))
	}
	if !slices.ContainsFunc(w.Indexes, func(index []string) bool { return slices.Equal(index, pointers) }) {
		w.Indexes = append(w.Indexes, pointers)
	}
}

// describe returns the contract's Manifest. It runs once for each version, so work that can wait is left for it.
func (m *Manager) describe() []byte {
	for _, w := range m.watches {
		m.objectRules = withVerb(m.objectRules, w.Kind, w.Namespace, Read)
	}
	manifest := document{
		"format":      1,
		"name":        m.options.Name,
		"version":     m.options.Version,
		"description": m.options.Description,
	}
	add := func(list string, item any) {
		items, _ := manifest[list].([]any)
		manifest[list] = append(items, item)
	}
	addAll(add, "objects", m.objectRules)
	addAll(add, "redfish", m.redfish)
	addAll(add, "http", m.http)
	addAll(add, "watches", m.watches)
	addAll(add, "settings", m.settings)
	addAll(add, "warnings", m.warnings)
	addAll(add, "informers", m.informers)
	for _, builder := range m.controllers {
		add("controllers", builder.controller)
	}
	for _, definition := range m.definitions {
		add("definitions", definition())
	}
	for _, hook := range m.webhooks {
		if hook.mutating {
			add("mutations", hook)
		} else {
			add("admission", hook)
		}
	}
	return encode(manifest)
}

func addAll[T any](add func(list string, item any), list string, items []T) {
	for _, item := range items {
		add(list, item)
	}
}
