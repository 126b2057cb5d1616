import { Table } from "@mantine/core";
import { type ColumnDef, flexRender, getCoreRowModel, useReactTable } from "@tanstack/react-table";

export type Column<Row> = ColumnDef<Row> & { meta?: { numeric?: boolean } };

type Props<Row> = { label: string; rows: Row[]; columns: Column<Row>[]; maxHeight?: number };

export function DataTable<Row>({ label, rows, columns, maxHeight }: Props<Row>) {
  const table = useReactTable({ data: rows, columns, getCoreRowModel: getCoreRowModel() });
  const align = (index: number) => (columns[index]?.meta?.numeric ? "right" : "left");
  return (
    <Table.ScrollContainer minWidth={560} maxHeight={maxHeight} type="native">
      <Table aria-label={label} tabularNums highlightOnHover stickyHeader={Boolean(maxHeight)}>
        <Table.Thead>
          <Table.Tr>
            {table.getFlatHeaders().map((header, index) => (
              <Table.Th key={header.id} ta={align(index)}>
                {flexRender(header.column.columnDef.header, header.getContext())}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {table.getRowModel().rows.map((row) => (
            <Table.Tr key={row.id}>
              {row.getAllCells().map((cell, index) => (
                <Table.Td key={cell.id} ta={align(index)}>
                  {flexRender(cell.column.columnDef.cell, cell.getContext())}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Table.ScrollContainer>
  );
}
