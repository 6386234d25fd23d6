package davit

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

type setting struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Help     string `json:"help"`
	Default  string `json:"default,omitempty"`
	Env      string `json:"env,omitempty"`
	Required bool   `json:"required,omitempty"`
	target   reflect.Value
}

// Settings declares the tagged fields of a struct as settings, and fills them in before each call:
//
//	Resync time.Duration `setting:"resync" default:"2m" description:"How often to look"`
//
// A field is a string, a bool, a uint32, an int or a time.Duration. After the name, the tag may have ",required", and
// for a string ",file", which gives the contents of a file. The tag env names a variable of the operator.
//
// If the struct has a method Validate() error, that can refuse the settings before the plugin is started. It may not
// call the host.
func (m *Manager) Settings(pointer any) {
	fields := reflect.ValueOf(pointer).Elem()
	for position := range fields.NumField() {
		field := fields.Type().Field(position)
		tag, isSetting := field.Tag.Lookup("setting")
		if !isSetting {
			continue
		}
		words := strings.Split(tag, ",")
		declared := setting{
			Name:     words[0],
			Help:     field.Tag.Get("description"),
			Default:  field.Tag.Get("default"),
			Env:      field.Tag.Get("env"),
			Required: slices.Contains(words[1:], "required"),
			target:   fields.Field(position),
		}
		switch class := field.Type.Kind(); {
		case !field.IsExported():
			panic(fmt.Sprintf("davit: the field %s must be exported to be a setting", field.Name))
		case field.Type == reflect.TypeFor[time.Duration]():
			declared.Type = "duration"
		case class == reflect.String && slices.Contains(words[1:], "file"):
			declared.Type = "file"
		case class == reflect.String:
			declared.Type = "text"
		case class == reflect.Bool:
			declared.Type = "boolean"
		case class == reflect.Uint32, class == reflect.Int:
			declared.Type = "number"
		default:
			panic(fmt.Sprintf("davit: the setting %s cannot have the type %v", declared.Name, field.Type))
		}
		m.settings = append(m.settings, declared)
	}
	if validator, ok := pointer.(interface{ Validate() error }); ok {
		m.validators = append(m.validators, validator.Validate)
	}
}

// WarnOfSetting declares a value of a setting that works but is risky. The message should say how to avoid the risk.
func (m *Manager) WarnOfSetting(name string, value any, message string) {
	m.warnings = append(m.warnings, document{"setting": name, "value": value, "message": message})
}

func (m *Manager) fillSettings(encoded []byte) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(encoded, &values); err != nil {
		return err
	}
	for _, s := range m.settings {
		value, isSet := values[s.Name]
		if !isSet {
			continue
		}
		if err := json.Unmarshal(value, s.target.Addr().Interface()); err != nil {
			return fmt.Errorf("setting %s: %w", s.Name, err)
		}
		if s.Type == "duration" {
			s.target.SetInt(s.target.Int() * int64(time.Millisecond))
		}
	}
	return nil
}

func (m *Manager) check(encoded []byte) error {
	if err := m.fillSettings(encoded); err != nil {
		return err
	}
	for _, validate := range m.validators {
		if err := validate(); err != nil {
			return err
		}
	}
	return nil
}
