// Kubernetes' sample controller: each Foo gets a Deployment of nginx, and reports how many replicas are available.
package main

import (
	"context"
	"errors"
	"fmt"

	davit "davit.dev/sdk"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type Foo struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              FooSpec   `json:"spec"`
	Status            FooStatus `json:"status,omitzero"`
}

type FooSpec struct {
	DeploymentName string `json:"deploymentName,omitempty"`
	Replicas       *int32 `json:"replicas,omitempty" minimum:"1" maximum:"10"`
}

type FooStatus struct {
	AvailableReplicas int32 `json:"availableReplicas"`
}

type reconciler struct {
	*davit.Client
	recorder *davit.EventRecorder
}

func init() {
	mgr := davit.NewManager(davit.Options{Name: "sample-controller", Version: "0.1.0", Description: "Runs nginx for each Foo"})
	mgr.Define(&Foo{}, davit.Definition{APIVersion: "samplecontroller.example.com/v1alpha1", Plural: "foos"})
	davit.NewControllerManagedBy(mgr).
		For(&Foo{}).Permit(&Foo{}, davit.PatchStatus).
		Owns(&appsv1.Deployment{}).Permit(&appsv1.Deployment{}, davit.Create, davit.Patch).
		Complete(&reconciler{mgr.GetClient(), mgr.GetEventRecorder()})
}

func main() {}

func (r *reconciler) Reconcile(ctx context.Context, req davit.Request) (davit.Result, error) {
	var foo Foo
	if err := r.Get(ctx, req.NamespacedName, &foo); err != nil {
		return davit.Result{}, davit.IgnoreNotFound(err)
	}
	if foo.Spec.DeploymentName == "" {
		return davit.Result{}, davit.TerminalError(errors.New("deploymentName must be specified"))
	}

	deployment := &appsv1.Deployment{}
	err := r.Get(ctx, davit.ObjectKey{Namespace: foo.Namespace, Name: foo.Spec.DeploymentName}, deployment)
	if davit.IsNotFound(err) {
		deployment = newDeployment(&foo)
		if err = davit.SetControllerReference(&foo, deployment); err == nil {
			err = r.Create(ctx, deployment)
		}
	}
	if err != nil {
		return davit.Result{}, err
	}
	if !metav1.IsControlledBy(deployment, &foo) {
		err := fmt.Errorf("Deployment %q already exists and is not managed by Foo", deployment.Name)
		r.recorder.Event(&foo, corev1.EventTypeWarning, "ErrResourceExists", err.Error())
		return davit.Result{}, err
	}

	// An update sends nothing if nothing has changed.
	if foo.Spec.Replicas != nil {
		deployment.Spec.Replicas = foo.Spec.Replicas
		if err := r.Update(ctx, deployment); err != nil {
			return davit.Result{}, err
		}
	}
	foo.Status.AvailableReplicas = deployment.Status.AvailableReplicas
	if err := r.Status().Update(ctx, &foo); err != nil {
		return davit.Result{}, err
	}
	r.recorder.Event(&foo, corev1.EventTypeNormal, "Synced", "Foo synced successfully")
	return davit.Result{}, nil
}

func newDeployment(foo *Foo) *appsv1.Deployment {
	labels := map[string]string{"app": "nginx", "controller": foo.Name}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: foo.Namespace, Name: foo.Spec.DeploymentName},
		Spec: appsv1.DeploymentSpec{
			Replicas: foo.Spec.Replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "nginx", Image: "nginx:latest"}}},
			},
		},
	}
}
