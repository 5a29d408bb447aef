# The editor: bundled by esbuild, and compiled into the program as data.

WEB_PACKAGES := web/node_modules/.package-lock.json
WEB_SOURCES := $(shell find web -name node_modules -prune -o -name dist -prune -o -type f -print)

$(WEB_PACKAGES): web/package.json web/package-lock.json
	@echo "Installing npm packages for the editor: Quill, the ShareDB client, icons, and esbuild to bundle them"
	@cd web && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

build/web/assets.c: $(WEB_PACKAGES) $(WEB_SOURCES) docs/openapi.json
	@echo "  WEB $@"; node web/build.js $(@D)

$(WEB_OBJECTS): CC := $(CC)
$(WEB_OBJECTS): build/web/assets.c src/front/rest/assets.h
	@$(CC) -Isrc -c $< -o $@

# ESLint reads the types of the packages too.
lint: lint-web
lint-web: $(WEB_PACKAGES)
	cd web && for project in tsconfig.json */tsconfig.json; do npx tsc --noEmit -p $$project || exit; done

.PHONY: lint-web
