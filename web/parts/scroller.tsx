import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_PIXELS = 40;

/** Follows its growing end, until the reader scrolls away from it. */
export function Scroller({ label, children }: { label: string; children: ComponentChildren }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = frame.current as HTMLDivElement;
    let following = true;
    let top = 0;
    element.onscroll = () => {
      const atEnd = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_PIXELS;
      following = atEnd || (following && element.scrollTop >= top);
      top = element.scrollTop;
      // As old items drop off the top, the browser's own anchoring would look like the reader scrolling up.
      element.style.overflowAnchor = following ? "none" : "auto";
    };
    const observer = new ResizeObserver(() => following && element.scrollTo({ top: element.scrollHeight }));
    for (const observed of [element, ...element.children]) observer.observe(observed);
    return () => observer.disconnect();
  }, []);
  return (
    <div class="scroller" role="log" aria-label={label} aria-live="off" ref={frame}>
      <div class="stream">{children}</div>
    </div>
  );
}
