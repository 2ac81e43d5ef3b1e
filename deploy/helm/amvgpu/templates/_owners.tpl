{{/* The usual resource name of a kind: Policy gives policies. */}}
{{- define "amvgpu.plural" -}}
{{- $name := lower . -}}
{{- if regexMatch "(s|x|z|ch|sh)$" $name }}{{ $name }}es
{{- else if regexMatch "[^aeiou]y$" $name }}{{ trimSuffix "y" $name }}ies
{{- else }}{{ $name }}s
{{- end -}}
{{- end -}}

{{/* RBAC rules for the kinds of files/owner-kinds.yaml that have all these fields: (list . FIELDS VERBS) */}}
{{- define "amvgpu.ownerRules" -}}
{{- $groups := dict -}}
{{- range $kind, $fields := (first .).Files.Get "files/owner-kinds.yaml" | fromYaml -}}
{{- if deepEqual $fields (mergeOverwrite (deepCopy $fields) (index $ 1)) -}}
{{- $_ := set $groups $fields.group (append (get $groups $fields.group | default list) (include "amvgpu.plural" $kind)) -}}
{{- end -}}
{{- end -}}
{{- range $group, $resources := $groups }}
- {apiGroups: [{{ $group }}], resources: [{{ join ", " $resources }}], verbs: [{{ last $ }}]}
{{- end }}
{{- end -}}

{{/* coordinator.ownerKinds as a JSON list of GROUP/VERSION/KIND/RESOURCE, less the bare names of built-in kinds. */}}
{{- define "amvgpu.furtherOwnerKinds" -}}
{{- $builtIn := .Files.Get "files/owner-kinds.yaml" | fromYaml -}}
{{- $kinds := list -}}
{{- range $entry := .Values.coordinator.ownerKinds -}}
{{- $text := toString $entry -}}
{{- if kindIs "map" $entry -}}
{{- $text = printf "%v/%v" ($entry.apiVersion | default "") ($entry.kind | default "") -}}
{{- if $entry.resource }}{{ $text = printf "%s/%v" $text $entry.resource }}{{ end -}}
{{- if omit $entry "apiVersion" "kind" "resource" }}{{ $text = "" }}{{ end -}}
{{- end -}}
{{- if regexMatch "^[a-z0-9][-a-z0-9.]*/v[0-9][a-z0-9]*/[A-Z][A-Za-z0-9]*(/[a-z][-a-z0-9]*)?$" $text -}}
{{- $parts := splitList "/" $text -}}
{{- $kinds = append $kinds (eq (len $parts) 4 | ternary $text (printf "%s/%s" $text (include "amvgpu.plural" (last $parts)))) -}}
{{- else if not (hasKey $builtIn $text) -}}
{{- fail (printf "coordinator.ownerKinds: cannot tell which kind %s is. Write GROUP/VERSION/KIND, such as argoproj.io/v1alpha1/Workflow, and add /RESOURCE if its plural is irregular; or write {apiVersion: argoproj.io/v1alpha1, kind: Workflow, resource: workflows}" (toJson $entry)) -}}
{{- end -}}
{{- end -}}
{{- toJson (uniq $kinds) -}}
{{- end -}}
