package host

import (
	"fmt"
	"structs"
	"unsafe"
)

// The cases of the variants outcome and event.
const (
	done, againAfter, transient, terminal = 0, 1, 2, 3
	added, updated, deleted               = 0, 1, 2
)

// What the exports return. The host reads it once the export has ended.
var (
	returnedSpan   span
	returnedOption wireOption
	returnedResult wireResult
	notFound       = struct {
		_             structs.HostLayout
		status        uint16
		headers, body span
	}{status: 404}
)

// reportPanic ends the call with a panic's message and the plugin's line.
func reportPanic() {
	cause := recover()
	if cause == nil {
		return
	}
	report := fmt.Sprint("panic: ", cause)
	if place := Place(); place != "" {
		report += " (at " + place + ")"
	}
	abort(report)
}

func plugin() *Exports {
	if Plugin.Describe == nil {
		abort("the plugin declares nothing: call davit.NewManager from func init, since func main never runs")
	}
	return &Plugin
}

func text(address, length uint32) string { return span{address: address, length: length}.text() }

func data(address, length uint32) []byte { return span{address: address, length: length}.bytes() }

func returnDocument(document []byte) unsafe.Pointer {
	returnedSpan = lowerBytes(raw(document))
	return unsafe.Pointer(&returnedSpan)
}

//go:wasmexport davit:operator/manifest@0.1.0#describe
func describe() unsafe.Pointer {
	defer reportPanic()
	return returnDocument(plugin().Describe())
}

//go:wasmexport davit:operator/manifest@0.1.0#check
func check(settings, length uint32) unsafe.Pointer {
	defer reportPanic()
	// A result<_, string> has the layout of an option<string>.
	returnedOption = wireOption{}
	if check := plugin().Check; check != nil {
		if err := check(data(settings, length)); err != nil {
			returnedOption = wireOption{isSome: true, value: lowerBytes(valid(err.Error()))}
		}
	}
	return unsafe.Pointer(&returnedOption)
}

//go:wasmexport davit:operator/reconciler@0.1.0#reconcile
func reconcile(api, apiLen, kind, kindLen, namespaced, namespace, namespaceLen, name, nameLen, cause uint32) unsafe.Pointer {
	defer reportPanic()
	key := Ref{APIVersion: text(api, apiLen), Kind: text(kind, kindLen), Name: text(name, nameLen)}
	if namespaced != 0 {
		key.Namespace = text(namespace, namespaceLen)
	}
	switch outcome := plugin().Reconcile(key); {
	case outcome.Err != nil && outcome.Terminal:
		returnedResult = wireResult{tag: terminal, payload: lowerError(outcome.Err)}
	case outcome.Err != nil:
		returnedResult = wireResult{tag: transient, payload: lowerError(outcome.Err)}
	case outcome.After > 0:
		returnedResult.tag, *payload[uint64](&returnedResult) = againAfter, millis(outcome.After)
	default:
		returnedResult.tag = done
	}
	return unsafe.Pointer(&returnedResult)
}

//go:wasmexport davit:operator/admission@0.1.0#review
func review(request, length uint32) unsafe.Pointer {
	defer reportPanic()
	return returnDocument(plugin().Review(data(request, length)))
}

//go:wasmexport davit:operator/informer@0.1.0#notify
func notify(name, nameLen, event, one, oneLen, other, otherLen uint32) unsafe.Pointer {
	defer reportPanic()
	var old, current []byte
	switch event {
	case added:
		current = data(one, oneLen)
	case updated:
		old, current = data(one, oneLen), data(other, otherLen)
	case deleted:
		old = data(one, oneLen)
	}
	returnedResult.tag = 0
	if err := plugin().Notify(text(name, nameLen), old, current); err != nil {
		returnedResult = wireResult{tag: 1, payload: lowerError(err)}
	}
	return unsafe.Pointer(&returnedResult)
}

// The world has two more exports. The host never calls them, since the SDK declares no listener and no DNS server.

//go:wasmexport davit:operator/http-handler@0.1.0#handle
func handle(listener, listenerLen, method, methodLen, target, targetLen, headers, count, body, bodyLen uint32) unsafe.Pointer {
	return unsafe.Pointer(&notFound)
}

//go:wasmexport davit:operator/dns-zone@0.1.0#answer
func answer(question, length uint32) unsafe.Pointer {
	returnedResult = wireResult{tag: 1, payload: lowerError(&Error{Reason: "NotFound", Message: "the plugin has no zone"})}
	return unsafe.Pointer(&returnedResult)
}
