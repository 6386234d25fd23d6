package davit

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SetControllerReference makes owner the controller of the controlled object, which the garbage collector then
// deletes with it. It fails if that object has another controller, or is outside a namespaced owner's namespace.
func SetControllerReference(owner, controlled Object) error {
	ownerKind, name := kindOf(owner), describe(kindOf(controlled), ObjectKeyFromObject(controlled))
	if owner.GetNamespace() != "" && owner.GetNamespace() != controlled.GetNamespace() {
		return Errorf(Invalid, "Invalid", "%s cannot have an owner in the namespace %s", name, owner.GetNamespace())
	}
	isOwner := func(reference metav1.OwnerReference) bool {
		group := kind{reference.APIVersion, reference.Kind}.group()
		return group == ownerKind.group() && reference.Kind == ownerKind.Kind && reference.Name == owner.GetName()
	}
	if other := metav1.GetControllerOfNoCopy(controlled); other != nil && !isOwner(*other) {
		return Errorf(Invalid, "AlreadyOwned", "%s is already controlled by %s %s", name, other.Kind, other.Name)
	}
	reference := metav1.OwnerReference{
		APIVersion:         ownerKind.APIVersion,
		Kind:               ownerKind.Kind,
		Name:               owner.GetName(),
		UID:                owner.GetUID(),
		Controller:         new(true),
		BlockOwnerDeletion: new(true),
	}
	references := slices.Clone(controlled.GetOwnerReferences())
	if at := slices.IndexFunc(references, isOwner); at >= 0 {
		references[at] = reference
	} else {
		references = append(references, reference)
	}
	controlled.SetOwnerReferences(references)
	return nil
}

// ContainsFinalizer says whether the object has the finalizer.
func ContainsFinalizer(object Object, finalizer string) bool {
	return slices.Contains(object.GetFinalizers(), finalizer)
}

// AddFinalizer adds a finalizer, and says whether it was missing. Update writes the change.
func AddFinalizer(object Object, finalizer string) bool {
	isMissing := !ContainsFinalizer(object, finalizer)
	if isMissing {
		object.SetFinalizers(append(slices.Clip(object.GetFinalizers()), finalizer))
	}
	return isMissing
}

// RemoveFinalizer removes a finalizer, and says whether it was there. Update writes the change.
func RemoveFinalizer(object Object, finalizer string) bool {
	isThere := ContainsFinalizer(object, finalizer)
	if isThere {
		others := slices.DeleteFunc(slices.Clone(object.GetFinalizers()), func(f string) bool { return f == finalizer })
		object.SetFinalizers(others)
	}
	return isThere
}
