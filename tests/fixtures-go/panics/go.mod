// The path is under the SDK's, so that the plugin may import its bindings without Kubernetes' types.
module davit.dev/sdk/fixtures/panics

go 1.26.0

require davit.dev/sdk v0.0.0

replace davit.dev/sdk => ./sdk
