import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: {
    rollupOptions: { input: ["index.html", "docs.html"] },
    chunkSizeWarningLimit: 2000, // Plotly and Swagger UI, which load only where they are shown
    reportCompressedSize: false,
  },
  server: { proxy: { "/api": "http://127.0.0.1:8000" } },
});
