import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useView } from "../api";
import { activity, colourOf, count, duration, percent, size } from "../format";
import { Badge, Empty, Heading, Loaded, Pager, Panel, Search, Swatch } from "../parts/basics";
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

function Part({ card }: { card: Card }): JSX.Element {
  const { holders } = card;
  return (
    <div class="part">
      {card.name.includes("/") && (
        <div class="between">
          <h4>Partition {card.name.split("/")[1]}</h4>
          {card.state !== "Ready" && <Badge state={card.state} />}
        </div>
      )}
      <Strip
        label="Memory"
        figures={`${size(card.bookedMiB)}${card.memoryMiB ? ` of ${size(card.memoryMiB)}` : ""}`}
        slices={holders}
        total={card.memoryMiB ?? card.bookedMiB}
        booked={(it) => it.memoryMiB}
        used={(it) => it.usedMiB}
      />
      <Strip
        label="CUs"
        figures={`${card.bookedCus}${card.cus ? ` of ${card.cus}` : ""}`}
        slices={holders}
        total={card.cus ?? card.bookedCus}
        booked={(it) => it.cus}
      />
      <ul class="holders">
        {holders.map((it) => (
          <li key={`${it.namespace}/${it.pod}`} class="between" title={activity(it)}>
            <span class="clips" title={`${it.namespace}/${it.pod}`}>
              <Swatch namespace={it.namespace} />
              {it.namespace}/{it.pod}
            </span>
            {it.state === "Running" ? (
              <span class="faint">
                {it.usedMiB === null ? size(it.memoryMiB) : `${size(it.usedMiB)} used`}
              </span>
            ) : (
              <span class="faint">
                {it.state === "Idle" && it.idleSeconds !== null && `${duration(it.idleSeconds)} `}
                <Badge state={it.state} />
              </span>
            )}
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

/** A physical card, with its partitions. */
function Board({ first, parts }: { first: Card; parts: Card[] }): JSX.Element {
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
        <h3>{first.type}</h3>
        {worst.state !== "Unknown" && <Badge state={worst.state} />}
      </div>
      <p class="faint">{facts.filter(Boolean).join(" · ") || first.id}</p>
      {worst.detail && <p class="notice">{worst.detail}</p>}
      <div class="parts">
        {parts.map((it) => (
          <Part key={it.id} card={it} />
        ))}
      </div>
    </article>
  );
}

function Node({ node }: { node: Nodes["nodes"][number] }): JSX.Element {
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
          ([key, parts]) => parts[0] && <Board key={key} first={parts[0]} parts={parts} />,
        )}
      </div>
    </Panel>
  );
}

export function NodesPage(): JSX.Element {
  const [page, setPage] = useState({
    search: "",
    onlyTrouble: false,
    offset: 0,
    size: NODES_PER_PAGE,
  });
  return (
    <>
      <Heading
        title="Nodes and cards"
        lead="A slice has its namespace's colour: solid where its memory is used, pale where it is only booked."
      >
        <label>
          <input
            type="checkbox"
            onChange={(event) =>
              setPage({ ...page, offset: 0, onlyTrouble: event.currentTarget.checked })
            }
          />{" "}
          Only trouble
        </label>
        <Search
          label="Node, model or pod"
          onSearch={(search) => setPage({ ...page, offset: 0, search })}
        />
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
            <Pager
              offset={page.offset}
              size={page.size}
              total={view.matches}
              onTurn={(offset) => setPage({ ...page, offset })}
            />
            {view.nodes.map((node) => (
              <Node key={node.name} node={node} />
            ))}
          </>
        )}
      </Loaded>
    </>
  );
}
