// Package davit is the SDK for Davit plugins in Go. Its names follow controller-runtime's.
//
// A plugin declares itself in func init, through [NewManager], and has an empty func main. Every call runs in a fresh
// instance, which initializes all packages again, so a plugin keeps its state in Kubernetes objects.
//
// The package also compiles natively, for go vet and for tests of code that does not call the host.
package davit
