import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Alert } from "./basics";

export type Values = Record<string, string>;

interface FormProps {
  title: string;
  verb: string;
  danger?: boolean;
  /** The dialog stays open, and shows the error, if this throws. */
  onSubmit: (values: Values) => Promise<void>;
  children?: ComponentChildren;
}

function Dialog({
  title,
  verb,
  danger,
  onSubmit,
  onClose,
  children,
}: FormProps & { onClose: () => void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [error, setError] = useState("");
  const [busy, setBusy] = useState(false);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const submit = async (event: JSX.TargetedSubmitEvent<HTMLFormElement>): Promise<void> => {
    event.preventDefault();
    const entries: [string, string][] = [];
    new FormData(event.currentTarget).forEach((value, name) => {
      entries.push([name, String(value).trim()]);
    });
    setBusy(true);
    await onSubmit(Object.fromEntries(entries)).then(
      () => dialog.current?.close(),
      (refusal: Error) => setError(refusal.message),
    );
    setBusy(false);
  };
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form onSubmit={submit}>
        <h2>{title}</h2>
        {children}
        {error && <Alert>{error}</Alert>}
        <div class="tools">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={danger ? "danger" : "primary"} disabled={busy}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** A button that opens a form. */
export function FormButton({
  label,
  look,
  ...form
}: FormProps & { label: string; look?: string }): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={look} aria-label={form.title} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && <Dialog {...form} onClose={() => setOpen(false)} />}
    </>
  );
}

interface FieldProps {
  name: string;
  label: string;
  initial?: string | number;
  hint?: string;
  required?: boolean;
  choices?: string[];
}

export function Field({ name, label, initial, hint, required, choices }: FieldProps): JSX.Element {
  const id = useId();
  const [first] = useState(String(initial ?? "")); // a refresh must not undo what is being typed
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {choices ? (
        <select id={id} name={name}>
          {choices.map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : (
        <input
          id={id}
          name={name}
          defaultValue={first}
          placeholder={hint}
          required={required}
          autocomplete="off"
        />
      )}
    </div>
  );
}
