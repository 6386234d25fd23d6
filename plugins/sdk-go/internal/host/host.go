// Package host binds the world "plugin" of wit/operator.wit. It imports nothing of Kubernetes.
//
// The files that end in _wasip1.go hold the component model's canonical ABI. The others also compile natively.
package host

import "time"

// Ref names one Kubernetes object. Its Namespace is empty for a cluster-scoped kind.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// Error is the contract's error. Its Kind is the position in the enum error-kind.
type Error struct {
	Kind            uint8
	Reason, Message string
	RetryAfter      time.Duration
}

// Header is the name and the value of an HTTP header.
type Header = [2]string

// Reply is the answer of a BMC or of another HTTP server.
type Reply struct {
	Status  int
	Headers []Header
	Body    []byte
}

// Level is the position in the enum level.
type Level uint32

const (
	Debug Level = iota
	Info
	Warning
	Severe
)

// Method is the position in the enum method.
type Method uint32

const (
	Post Method = iota
	Patch
	Put
	Delete
)

// Imports are the host's functions. A document is JSON, and is nil for an object that does not exist.
type Imports interface {
	CacheGet(target Ref) ([]byte, *Error)
	CacheFind(query []byte) ([][]byte, *Error)
	ReportUnreadable(target Ref, resourceVersion, cause string)
	Get(target Ref) ([]byte, *Error)
	ListPage(query, options []byte) ([]byte, *Error)
	Create(target Ref, document []byte) ([]byte, *Error)
	Patch(target Ref, patch, options []byte) ([]byte, *Error)
	Delete(target Ref, preconditions []byte) *Error
	OpenBMC(target []byte) (uint32, *Error)
	ReadBMC(bmc uint32, path string, options []byte) (Reply, *Error)
	SendBMC(bmc uint32, method Method, path string, body, options []byte) (Reply, *Error)
	Fetch(request, body []byte) (Reply, *Error)
	Log(level Level, message, source string)
	Settings() []byte
}

// Outcome is the result of a reconcile. Terminal counts only with an error, and After only without one.
type Outcome struct {
	After    time.Duration
	Err      *Error
	Terminal bool
}

// Exports are the plugin's functions.
type Exports struct {
	Describe  func() []byte
	Check     func(settings []byte) error
	Reconcile func(key Ref) Outcome
	Review    func(request []byte) []byte
	// Notify gets no old object for an addition, and no current one for a deletion.
	Notify func(informer string, old, current []byte) *Error
}

// Plugin answers the host's calls. It must be set while packages are initialized.
var Plugin Exports

// Connected is the host. It is nil in a native build, unless a test sets it.
var Connected Imports

// Call returns the host's functions.
func Call() Imports {
	if Connected == nil {
		panic("davit: the host can be called only from a component; run this code with `davit plugin test`")
	}
	return Connected
}
