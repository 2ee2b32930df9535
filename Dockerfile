# BUILD_IMAGE needs Node and npm. RUNTIME_IMAGE needs only Node: the default has no shell, npm or compiler.
ARG BUILD_IMAGE=docker.io/library/node:24-bookworm-slim
ARG RUNTIME_IMAGE=gcr.io/distroless/nodejs24-debian13:nonroot

# Never built. Dependabot reads FROM and not ARG, so this shows it our Node. A test holds both lines above to it.
FROM docker.io/library/node:24-bookworm-slim AS watched

# The bundle is the same for every processor, and the last stage runs nothing, so no platform needs an emulator.
FROM --platform=$BUILDPLATFORM ${BUILD_IMAGE} AS build
WORKDIR /build
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm run build

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title=steadyroll \
      org.opencontainers.image.description="Surge, spread and shutdown timings for Kubernetes workloads" \
      org.opencontainers.image.licenses=Apache-2.0
# Distroless keeps its Node off the PATH.
ENV PATH=/nodejs/bin:${PATH} NODE_ENV=production
# The young generation. Under a memory limit Node would pick 1 MiB, and spend a third more CPU on collecting.
# With no limit it would grow to 16 MiB or more, which costs 30 MiB of memory and gains no speed.
ENV NODE_OPTIONS=--max-semi-space-size=4
# glibc would keep freed memory apart for each of V8's threads, which adds a tenth to the peak.
ENV MALLOC_ARENA_MAX=1
COPY --from=build /build/dist /app/dist
COPY package.json LICENSE /app/
# A number, so that a kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8443 9090
ENTRYPOINT ["node", "/app/dist/steadyroll.js"]
CMD ["--help"]
