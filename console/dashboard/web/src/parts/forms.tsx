import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Alert } from "./basics";

export type Values = Record<string, string>;

interface FormProps {
  title: string;
  verb: string;
  danger?: boolean;
  /**
   * It gets the values now, and those that the form opened with. The function itself is also the
   * one from then. The dialog stays open, and shows the error, if it throws.
   */
  onSubmit: (values: Values, initial: Values) => Promise<void>;
  children?: ComponentChildren;
}

function valuesOf(form?: HTMLFormElement | null): Values {
  const entries = [...new FormData(form ?? undefined)];
  return Object.fromEntries(entries.map(([name, value]) => [name, String(value).trim()]));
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
  const sending = useRef(false);
  const opened = useRef({ onSubmit, values: {} });
  useLayoutEffect(() => {
    opened.current.values = valuesOf(dialog.current?.querySelector("form"));
    dialog.current?.showModal();
  }, []);
  const submit = async (event: JSX.TargetedSubmitEvent<HTMLFormElement>): Promise<void> => {
    event.preventDefault();
    sending.current = true;
    setBusy(true);
    setError("");
    const refusal = await opened.current
      .onSubmit(valuesOf(event.currentTarget), opened.current.values)
      .then(
        () => "",
        (it: Error) => it.message,
      );
    setBusy(false);
    setError(refusal);
    sending.current = false;
    if (!refusal) dialog.current?.close();
  };
  // A request that has been sent cannot be taken back, so the dialog stays until its answer.
  const close = (): void => (sending.current ? dialog.current?.showModal() : onClose());
  return (
    <dialog ref={dialog} aria-label={title} onClose={close}>
      <form onSubmit={submit} aria-busy={busy}>
        <h2>{title}</h2>
        {children}
        {error && <Alert>{error}</Alert>}
        <div class="tools">
          {busy && <span class="faint">Sent. Waiting for the answer…</span>}
          <button type="button" disabled={busy} onClick={() => dialog.current?.close()}>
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

export function Tick({
  name,
  value,
  children,
}: {
  name: string;
  value: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <label>
      <input type="checkbox" name={name} value={value} defaultChecked /> {children}
    </label>
  );
}
