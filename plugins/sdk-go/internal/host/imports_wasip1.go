package host

import (
	"structs"
	"sync"
	"unsafe"
)

//go:wasmimport davit:operator/cache@0.1.0 get
func cacheGet(apiVersion, kind string, namespaced bool, namespace, name string, result unsafe.Pointer)

//go:wasmimport davit:operator/cache@0.1.0 find
func cacheFind(query string, result unsafe.Pointer)

//go:wasmimport davit:operator/cache@0.1.0 report-unreadable
func cacheReportUnreadable(apiVersion, kind string, namespaced bool, namespace, name, resourceVersion, cause string)

//go:wasmimport davit:operator/cluster@0.1.0 get
func clusterGet(apiVersion, kind string, namespaced bool, namespace, name string, result unsafe.Pointer)

//go:wasmimport davit:operator/cluster@0.1.0 list-page
func clusterListPage(query, options string, result unsafe.Pointer)

//go:wasmimport davit:operator/cluster@0.1.0 create
func clusterCreate(apiVersion, kind string, namespaced bool, namespace, name, document string, result unsafe.Pointer)

//go:wasmimport davit:operator/cluster@0.1.0 patch
func clusterPatch(apiVersion, kind string, namespaced bool, namespace, name, patch, options string, result unsafe.Pointer)

//go:wasmimport davit:operator/cluster@0.1.0 delete
func clusterDelete(apiVersion, kind string, namespaced bool, namespace, name, options string, result unsafe.Pointer)

//go:wasmimport davit:operator/redfish@0.1.0 [static]bmc.open
func bmcOpen(target string, result unsafe.Pointer)

//go:wasmimport davit:operator/redfish@0.1.0 [method]bmc.read
func bmcRead(bmc uint32, path, options string, result unsafe.Pointer)

//go:wasmimport davit:operator/redfish@0.1.0 [method]bmc.send
func bmcSend(bmc, method uint32, path, body, options string, result unsafe.Pointer)

//go:wasmimport davit:operator/redfish@0.1.0 [method]bmc.headers
func bmcHeaders(bmc uint32, result unsafe.Pointer)

//go:wasmimport davit:operator/http-client@0.1.0 fetch
func httpFetch(request, body string, result unsafe.Pointer)

//go:wasmimport davit:operator/runtime@0.1.0 log
func runtimeLog(level uint32, message string, hasSource bool, source string)

//go:wasmimport davit:operator/runtime@0.1.0 settings
func runtimeSettings(result unsafe.Pointer)

//go:wasmimport davit:operator/runtime@0.1.0 abort
func runtimeAbort(message string)

// component implements Imports with the component's imports.
type component struct{}

func init() { Connected = component{} }

var (
	// importing guards result and the chunks, since another goroutine can run while a value is being copied out.
	importing sync.Mutex
	result    wireResult
)

// begin prepares a call of an import, and returns the place for its result. The caller must defer end.
func begin() unsafe.Pointer {
	importing.Lock()
	release()
	reserveStack(0)
	return unsafe.Pointer(&result)
}

func end() { importing.Unlock() }

func abort(message string) { runtimeAbort(valid(message)) }

func document() ([]byte, *Error) {
	if err := result.err(); err != nil {
		return nil, err
	}
	return payload[span](&result).bytes(), nil
}

func optionalDocument() ([]byte, *Error) {
	if err := result.err(); err != nil || !payload[wireOption](&result).isSome {
		return nil, err
	}
	return payload[wireOption](&result).value.bytes(), nil
}

func (component) CacheGet(t Ref) ([]byte, *Error) {
	defer end()
	cacheGet(t.APIVersion, t.Kind, t.Namespace != "", valid(t.Namespace), valid(t.Name), begin())
	return optionalDocument()
}

func (component) CacheFind(query []byte) ([][]byte, *Error) {
	defer end()
	cacheFind(raw(query), begin())
	if err := result.err(); err != nil {
		return nil, err
	}
	var found [][]byte
	for _, object := range elements[span](*payload[span](&result)) {
		found = append(found, object.bytes())
	}
	return found, nil
}

func (component) ReportUnreadable(t Ref, resourceVersion, cause string) {
	cacheReportUnreadable(t.APIVersion, t.Kind, t.Namespace != "", t.Namespace, t.Name, resourceVersion, valid(cause))
}

func (component) Get(t Ref) ([]byte, *Error) {
	defer end()
	clusterGet(t.APIVersion, t.Kind, t.Namespace != "", valid(t.Namespace), valid(t.Name), begin())
	return optionalDocument()
}

func (component) ListPage(query, options []byte) ([]byte, *Error) {
	defer end()
	clusterListPage(raw(query), raw(options), begin())
	return document()
}

func (component) Create(t Ref, object []byte) ([]byte, *Error) {
	defer end()
	clusterCreate(t.APIVersion, t.Kind, t.Namespace != "", valid(t.Namespace), valid(t.Name), raw(object), begin())
	return document()
}

func (component) Patch(t Ref, patch, options []byte) ([]byte, *Error) {
	defer end()
	namespace, name := valid(t.Namespace), valid(t.Name)
	clusterPatch(t.APIVersion, t.Kind, namespace != "", namespace, name, raw(patch), raw(options), begin())
	return document()
}

func (component) Delete(t Ref, options []byte) *Error {
	defer end()
	clusterDelete(t.APIVersion, t.Kind, t.Namespace != "", valid(t.Namespace), valid(t.Name), raw(options), begin())
	return result.err()
}

func (component) OpenBMC(target []byte) (uint32, *Error) {
	defer end()
	bmcOpen(raw(target), begin())
	if err := result.err(); err != nil {
		return 0, err
	}
	return *payload[uint32](&result), nil
}

func (component) ReadBMC(bmc uint32, path string, options []byte) (Reply, *Error) {
	defer end()
	bmcRead(bmc, valid(path), raw(options), begin())
	return bmcReply(bmc)
}

func (component) SendBMC(bmc uint32, method Method, path string, body, options []byte) (Reply, *Error) {
	defer end()
	bmcSend(bmc, uint32(method), valid(path), raw(body), raw(options), begin())
	return bmcReply(bmc)
}

func bmcReply(bmc uint32) (Reply, *Error) {
	if err := result.err(); err != nil {
		return Reply{}, err
	}
	wire := payload[struct {
		_        structs.HostLayout
		status   uint16
		location wireOption
		body     span
	}](&result)
	reply := Reply{Status: int(wire.status), Body: wire.body.bytes()}
	if wire.location.isSome {
		reply.Headers = []Header{{"location", wire.location.value.text()}}
	}
	reserveStack(0)
	bmcHeaders(bmc, unsafe.Pointer(&result))
	reply.Headers = append(reply.Headers, (*span)(unsafe.Pointer(&result)).headers()...)
	return reply, nil
}

func (component) Fetch(request, body []byte) (Reply, *Error) {
	defer end()
	httpFetch(raw(request), raw(body), begin())
	if err := result.err(); err != nil {
		return Reply{}, err
	}
	wire := payload[struct {
		_             structs.HostLayout
		status        uint16
		headers, body span
	}](&result)
	return Reply{Status: int(wire.status), Headers: wire.headers.headers(), Body: wire.body.bytes()}, nil
}

func (component) Log(level Level, message, source string) {
	runtimeLog(uint32(level), valid(message), source != "", source)
}

func (component) Settings() []byte {
	defer end()
	runtimeSettings(begin())
	return (*span)(unsafe.Pointer(&result)).bytes()
}
