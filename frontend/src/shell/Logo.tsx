import { Group, Text } from "@mantine/core";

import icon from "../icon.svg";

export function Logo() {
  return (
    <Group gap="xs" wrap="nowrap">
      <img src={icon} width={26} height={26} alt="" />
      <Text fw={700} size="lg" visibleFrom="xs">
        kembench
      </Text>
    </Group>
  );
}
