package main

import (
	"context"
	"time"

	davit "davit.dev/sdk"
	"davit.dev/sdk/metal"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type reconciler struct {
	*davit.Client
	machines *metal.Machines
}

type step int

const (
	stepStart step = iota
	stepWait
	stepStop
	stepRelease
)

// Reconcile observes, decides and acts.
func (r *reconciler) Reconcile(ctx context.Context, req davit.Request) (davit.Result, error) {
	object, now := &ServerBeacon{}, time.Now()
	if err := r.Get(ctx, req.NamespacedName, object); err != nil {
		return davit.Result{}, davit.IgnoreNotFound(err)
	}
	next, left := decide(object, now)
	var err error
	switch next {
	case stepStart:
		err = r.start(ctx, object, now)
	case stepStop:
		err = r.stop(ctx, object)
	case stepRelease:
		err = r.release(ctx, object)
	}
	return davit.Result{RequeueAfter: left}, err
}

// decide returns what to do, and how much longer the light is to blink. It calls nothing, so go test can run it.
func decide(object *ServerBeacon, now time.Time) (step, time.Duration) {
	span := time.Duration(object.Spec.Seconds) * time.Second
	switch since := object.Status.Since; {
	case object.Status.State == stateDone:
		return stepRelease, 0
	case object.DeletionTimestamp != nil, span <= 0:
		return stepStop, 0
	case since == nil:
		return stepStart, span
	case now.Before(since.Add(span)):
		return stepWait, since.Add(span).Sub(now)
	}
	return stepStop, 0
}

func (r *reconciler) start(ctx context.Context, object *ServerBeacon, now time.Time) error {
	// The finalizer comes first, so that no deletion can leave the light blinking.
	davit.AddFinalizer(object, finalizer)
	if err := r.Update(ctx, object); err != nil {
		return err
	}
	if err := r.setLight(ctx, object, "Blinking"); err != nil {
		return err
	}
	object.Status = ServerBeaconStatus{State: stateBlinking, Since: &metav1.Time{Time: now}}
	return r.Status().Update(ctx, object)
}

func (r *reconciler) stop(ctx context.Context, object *ServerBeacon) error {
	// A Server that is gone has no light to turn off.
	if err := davit.IgnoreNotFound(r.setLight(ctx, object, "Off")); err != nil {
		return err
	}
	object.Status.State = stateDone
	if err := r.Status().Update(ctx, object); err != nil {
		return err
	}
	return r.release(ctx, object)
}

func (r *reconciler) release(ctx context.Context, object *ServerBeacon) error {
	davit.RemoveFinalizer(object, finalizer)
	return r.Update(ctx, object)
}

func (r *reconciler) setLight(ctx context.Context, object *ServerBeacon, state string) error {
	machine, err := r.machines.Open(ctx, object.Spec.ServerRef.Name)
	if err != nil {
		return err
	}
	davit.LoggerFrom(ctx).Info("setting the light", "server", machine.Server.Name, "state", state)
	_, err = machine.Patch(ctx, machine.SystemURI, map[string]string{"IndicatorLED": state})
	return err
}
