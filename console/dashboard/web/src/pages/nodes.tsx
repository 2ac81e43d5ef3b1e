import type { JSX } from "preact";
import { setParams, useOffset, useParam } from "../address";
import { useView } from "../api";
import { activity, colourOf, count, duration, percent, size } from "../format";
import {
  Badge,
  Empty,
  Heading,
  Loaded,
  Marked,
  Pager,
  Panel,
  Search,
  Swatch,
  useSearch,
} from "../parts/basics";
import type { Card, Nodes, Slice } from "../views";

const NODES_PER_PAGE = 12;

interface StripProps {
  label: string;
  figures: string;
  slices: Slice[];
  total: number;
  booked: (slice: Slice) => number;
  used?: (slice: Slice) => number | null;
}

/** One piece for each slice, in its namespace's colour. */
function Strip({ label, figures, slices, total, booked, used }: StripProps): JSX.Element {
  return (
    <div>
      <div class="between">
        <span class="faint">{label}</span>
        <span>{figures}</span>
      </div>
      <div class="strip" aria-hidden="true">
        {slices.filter(booked).map((it) => (
          <span
            key={`${it.namespace}/${it.pod}`}
            title={`${it.namespace}/${it.pod}`}
            style={{ width: percent(booked(it), total), color: colourOf(it.namespace) }}
          >
            <span style={{ width: percent(used?.(it) ?? booked(it), booked(it)) }} />
          </span>
        ))}
      </div>
    </div>
  );
}

function Part({ card, seesAll }: { card: Card; seesAll: boolean }): JSX.Element {
  // What is free is known only to whoever sees all of the card's pods.
  const bookedOf = (booked: number, total: number | null, show: (it: number) => string): string =>
    !total
      ? show(booked)
      : `${show(booked)} of ${show(total)}${seesAll ? `, ${show(Math.max(0, total - booked))} free` : ""}`;
  const holders = [...card.holders].sort((a, b) => b.memoryMiB - a.memoryMiB);
  return (
    <div class="part">
      {card.name.includes("/") && (
        <div class="between">
          <h4>
            <Marked text={card.name} />
          </h4>
          {card.state !== "Ready" && <Badge state={card.state} />}
        </div>
      )}
      <Strip
        label="Memory"
        figures={bookedOf(card.bookedMiB, card.memoryMiB, size)}
        slices={holders}
        total={card.memoryMiB ?? card.bookedMiB}
        booked={(it) => it.memoryMiB}
        used={(it) => it.usedMiB}
      />
      <Strip
        label="CUs"
        figures={bookedOf(card.bookedCus, card.cus, String)}
        slices={holders}
        total={card.cus ?? card.bookedCus}
        booked={(it) => it.cus}
      />
      <ul class="holders">
        {holders.map((it) => (
          <li key={`${it.namespace}/${it.pod}`} title={activity(it)}>
            <div class="between">
              <span class="clips" title={`${it.namespace}/${it.pod}`}>
                <Swatch namespace={it.namespace} />
                <Marked text={`${it.namespace}/${it.pod}`} />
              </span>
              {it.state !== "Running" && <Badge state={it.state} />}
            </div>
            <p class="faint">
              {size(it.memoryMiB)} and {it.cus || "shared"} CUs booked
              {it.usedMiB !== null && `, ${size(it.usedMiB)} used`}
              {it.state === "Idle" &&
                it.idleSeconds !== null &&
                `, idle for ${duration(it.idleSeconds)}`}
            </p>
          </li>
        ))}
        {!!card.outsideMiB && (
          <li class="between">
            <span>{size(card.outsideMiB)} held outside any pod</span>
            <Badge state="Unbooked" />
          </li>
        )}
      </ul>
    </div>
  );
}

export function Trouble({ card }: { card: Card }): JSX.Element | null {
  if (!card.detail) return null;
  return (
    <p class="notice">
      {card.detail}
      {card.fix && (
        <>
          . The fault stays until the card is checked, and cleared with <code>{card.fix}</code>
        </>
      )}
    </p>
  );
}

/** A physical card, with its partitions. */
function Board({
  first,
  parts,
  seesAll,
}: {
  first: Card;
  parts: Card[];
  seesAll: boolean;
}): JSX.Element {
  const worst = parts.find((it) => it.state !== "Ready") ?? first;
  const facts = [
    first.address,
    first.profile.toUpperCase().replace("_", " "),
    first.busyPercent !== null && `${first.busyPercent} % busy`,
    first.celsius !== null && `${first.celsius} °C`,
    first.watts !== null && `${first.watts} W`,
  ];
  return (
    <article
      class={parts.length > 1 ? "board divided" : "board"}
      aria-label={first.address || first.id}
    >
      <div class="between">
        <h3>
          <Marked text={first.type} />
        </h3>
        {worst.state !== "Unknown" && <Badge state={worst.state} />}
      </div>
      <p class="faint">
        <Marked text={facts.filter(Boolean).join(" · ") || first.id} />
      </p>
      <Trouble card={worst} />
      <div class="parts">
        {parts.map((it) => (
          <Part key={it.id} card={it} seesAll={seesAll} />
        ))}
      </div>
    </article>
  );
}

function Node({ node, seesAll }: { node: Nodes["nodes"][number]; seesAll: boolean }): JSX.Element {
  const boards = new Map<string, Card[]>();
  for (const card of node.cards) {
    const key = card.address || card.id;
    boards.set(key, [...(boards.get(key) ?? []), card]);
  }
  return (
    <Panel
      title={node.name}
      tools={
        <>
          <span class="faint">{count(boards.size, "card")}</span>
          {node.state && <Badge state={node.state} />}
        </>
      }
    >
      <div class="boards">
        {[...boards].map(
          ([key, parts]) =>
            parts[0] && <Board key={key} first={parts[0]} parts={parts} seesAll={seesAll} />,
        )}
      </div>
    </Panel>
  );
}

export function NodesPage(): JSX.Element {
  const page = {
    search: useSearch(),
    onlyTrouble: useParam("trouble") !== "",
    offset: useOffset(),
    size: NODES_PER_PAGE,
  };
  return (
    <>
      <Heading
        title="Nodes and cards"
        lead="A slice has its namespace's colour: solid where its memory is used, pale where it is only booked."
      >
        <label>
          <input
            type="checkbox"
            checked={page.onlyTrouble}
            onChange={(event) => setParams({ offset: 0, trouble: event.currentTarget.checked })}
          />{" "}
          Only trouble
        </label>
        <Search label="Node, model or pod" />
      </Heading>
      <Loaded from={useView<Nodes>("nodes", page)}>
        {(view) => (
          <>
            {view.matches === 0 &&
              (page.search || page.onlyTrouble ? (
                <Empty title="No node matches">Change the search, or show all cards.</Empty>
              ) : (
                <Empty title="No cards to show">
                  <code>kubectl amvgpu doctor</code> says why a node has none.
                </Empty>
              ))}
            <Pager offset={page.offset} size={page.size} total={view.matches} />
            {view.nodes.map((node) => (
              <Node key={node.name} node={node} seesAll={view.seesAll} />
            ))}
          </>
        )}
      </Loaded>
    </>
  );
}
