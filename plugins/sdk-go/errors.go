package davit

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/sdk/internal/host"
)

// ErrorKind is the class of an Error. After any kind but OutcomeUnknown, the request has had no effect.
type ErrorKind uint8

const (
	// NotFound says that the object or resource does not exist.
	NotFound ErrorKind = iota
	// Conflict says that the object exists already, or has changed since it was read.
	Conflict
	// Invalid says that the request is wrong and will be refused again.
	Invalid
	// Denied says that the host or the API server does not allow the request at present.
	Denied
	// Unreachable says that the other side is down or busy, or refuses the login.
	Unreachable
	// OutcomeUnknown says that a write may have happened. Read the current state before repeating it.
	OutcomeUnknown
)

// classes has, for each ErrorKind, its name and the API server's nearest status.
var classes = [...]struct {
	name   string
	reason metav1.StatusReason
	code   int32
}{
	NotFound:       {"NotFound", metav1.StatusReasonNotFound, 404},
	Conflict:       {"Conflict", metav1.StatusReasonConflict, 409},
	Invalid:        {"Invalid", metav1.StatusReasonInvalid, 422},
	Denied:         {"Denied", metav1.StatusReasonForbidden, 403},
	Unreachable:    {"Unreachable", metav1.StatusReasonServiceUnavailable, 503},
	OutcomeUnknown: {"OutcomeUnknown", metav1.StatusReasonTimeout, 504},
}

func (k ErrorKind) String() string { return classes[k].name }

// Error is a failed request. The functions of k8s.io/apimachinery/pkg/api/errors, such as IsNotFound, recognize it.
type Error struct {
	Kind ErrorKind
	// Reason is the cause as one CamelCase word, which can serve as the reason of a condition.
	Reason  string
	Message string
	// RetryAfter is the time to wait before a retry can succeed, or zero if that is unknown.
	RetryAfter time.Duration
}

// Errorf makes an Error.
func Errorf(kind ErrorKind, reason, format string, args ...any) *Error {
	return &Error{Kind: kind, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Status implements apimachinery's APIStatus.
func (e *Error) Status() metav1.Status {
	class := classes[e.Kind]
	if e.Reason == string(metav1.StatusReasonAlreadyExists) {
		class.reason = metav1.StatusReasonAlreadyExists
	}
	return metav1.Status{Status: metav1.StatusFailure, Reason: class.reason, Code: class.code, Message: e.Message}
}

// IsKind says whether err is, or wraps, an Error of this kind.
func IsKind(err error, kind ErrorKind) bool {
	cause, ok := errors.AsType[*Error](err)
	return ok && cause.Kind == kind
}

// IsNotFound says whether err is, or wraps, an Error of the kind NotFound.
func IsNotFound(err error) bool { return IsKind(err, NotFound) }

// IgnoreNotFound returns nil for an Error of the kind NotFound, and any other error as it is.
func IgnoreNotFound(err error) error {
	if IsNotFound(err) {
		return nil
	}
	return err
}

type terminalError struct{ error }

func (e terminalError) Unwrap() error { return e.error }

// TerminalError marks an error that a retry cannot mend. The host logs it, and reconciles again only on a change.
func TerminalError(err error) error {
	if err == nil {
		return nil
	}
	return terminalError{err}
}

func fromHost(err *host.Error) error {
	if err == nil {
		return nil
	}
	return &Error{ErrorKind(err.Kind), err.Reason, err.Message, err.RetryAfter}
}

// toHost keeps the class of the Error that err wraps. An error of the plugin's own counts as Invalid.
func toHost(err error) *host.Error {
	if err == nil {
		return nil
	}
	cause, ok := errors.AsType[*Error](err)
	if !ok {
		cause = &Error{Kind: Invalid}
	}
	reason := cmp.Or(cause.Reason, cause.Kind.String())
	return &host.Error{Kind: uint8(cause.Kind), Reason: reason, Message: err.Error(), RetryAfter: cause.RetryAfter}
}
