import { Box, Text, Transform } from "ink";
import type { ReactElement } from "react";
import { type Line, paint } from "../render/line.js";
import { DIVIDER, type Frame, INSET } from "./frame.js";
import { clip } from "./wrap.js";

export function Screen({ frame, color }: { frame: Frame | undefined; color: boolean }): ReactElement {
  if (!frame) return <Text>This window is too small.</Text>;
  const { size, header, page, side, below, input, footer } = frame;
  const border = color && input.deciding ? { borderColor: "yellow" } : { borderDimColor: color };
  return (
    <Box flexDirection="column" width={size.columns} height={size.rows}>
      <Rows lines={[header]} width={size.columns} color={color} />
      <Box height={page.height}>
        <Rows lines={page.rows} width={page.width} color={color} />
        {side && (
          <Box
            width={side.width + DIVIDER - 1}
            marginLeft={1}
            paddingLeft={1}
            borderStyle="single"
            borderDimColor={color}
            borderTop={false}
            borderRight={false}
            borderBottom={false}
          >
            <Rows lines={side.rows} width={side.width} color={color} />
          </Box>
        )}
      </Box>
      <Rows lines={below} width={size.columns} color={color} />
      <Box borderStyle="round" paddingX={INSET - 1} {...border}>
        <Rows lines={input.rows} width={size.columns - 2 * INSET} color={color} />
      </Box>
      <Rows lines={[footer]} width={size.columns} color={color} />
    </Box>
  );
}

/**
 * The one way for text to reach the screen. ink keeps every text that it has measured for good, so each row is
 * laid out as a stand-in and filled in when drawn.
 */
function Rows({ lines, width, color }: { lines: Line[]; width: number; color: boolean }): ReactElement {
  const rows = lines.map((line) => paint(clip(line, width), color));
  return (
    <Box width={width} height={rows.length} flexShrink={0}>
      {rows.length > 0 && (
        <Transform transform={(_, row) => rows[row] ?? ""}>{rows.map(() => ".").join("\n")}</Transform>
      )}
    </Box>
  );
}
