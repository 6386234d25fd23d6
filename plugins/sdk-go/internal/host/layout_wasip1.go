package host

import (
	"strings"
	"structs"
	"time"
	"unsafe"
)

// span is a string or a list in linear memory.
type span struct {
	_               structs.HostLayout
	address, length uint32
}

// wireError is the record error.
type wireError struct {
	_               structs.HostLayout
	kind            uint8
	reason, message span
	hasRetry        bool
	retryMs         uint64
}

// wireResult is a variant whose largest case is an error, which also gives it its alignment.
type wireResult struct {
	_       structs.HostLayout
	tag     uint8
	payload wireError
}

// wireOption is an option of a string or a list.
type wireOption struct {
	_      structs.HostLayout
	isSome bool
	value  span
}

// payload returns the result's payload as one of the cases that are not an error.
func payload[T any](result *wireResult) *T { return (*T)(unsafe.Pointer(&result.payload)) }

func (s span) text() string { return string(view(s.address, s.length)) }

func (s span) bytes() []byte { return append([]byte{}, view(s.address, s.length)...) }

func elements[T any](list span) []T {
	return unsafe.Slice((*T)(unsafe.Add(nil, list.address)), list.length)
}

func (s span) headers() []Header {
	var headers []Header
	for _, pair := range elements[[2]span](s) {
		headers = append(headers, Header{pair[0].text(), pair[1].text()})
	}
	return headers
}

// err returns the result's error, if it has one. After a grant violation it ends the call instead.
func (r *wireResult) err() *Error {
	if r.tag == 0 {
		return nil
	}
	err := &Error{Kind: r.payload.kind, Reason: r.payload.reason.text(), Message: r.payload.message.text()}
	if err.Reason == "Stopped" {
		abort("at " + Place())
	}
	if r.payload.hasRetry {
		err.RetryAfter = time.Duration(r.payload.retryMs) * time.Millisecond
	}
	return err
}

// returned keeps what an export returns alive until the host has read it.
var returned []string

func lowerBytes(data string) span {
	returned = append(returned, data)
	return span{address: uint32(uintptr(unsafe.Pointer(unsafe.StringData(data)))), length: uint32(len(data))}
}

func lowerError(err *Error) wireError {
	return wireError{
		kind:     err.Kind,
		reason:   lowerBytes(valid(err.Reason)),
		message:  lowerBytes(valid(err.Message)),
		hasRetry: err.RetryAfter > 0,
		retryMs:  millis(err.RetryAfter),
	}
}

// millis rounds up, so that a plugin is not called just before the time that it waits for.
func millis(wait time.Duration) uint64 {
	return (uint64(max(wait, 0)) + uint64(time.Millisecond) - 1) / uint64(time.Millisecond)
}

// valid makes text fit for a string of the component model, which traps on anything but UTF-8.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// raw passes bytes as a Go string, which go:wasmimport flattens in the same way as the canonical ABI does a list.
func raw(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
