project:
  type: website
  # Quarto works in _proc, nbdev's copy of nbs.
  pre-render:
    - python ../nbs/_tools/reference.py
    - python ../nbs/_tools/imports.py
  post-render: python ../nbs/_tools/finish.py

format:
  html:
    theme: [default, theme.scss]
    css: styles.css
    toc: true
    html-math-method: mathml
    grid:
      sidebar-width: 290px
      body-width: 820px
      margin-width: 220px

filters: [links.lua]

website:
  page-navigation: true
  favicon: logo.svg
  page-footer: >-
    The data is from [BoardGameGeek](https://boardgamegeek.com) and its users, for non-commercial use only.
  sidebar:
    style: docked
    search: true
    collapse-level: 1
    contents:
      - text: Start here
        href: index.ipynb
      - guide.ipynb
      - section: 1. Ratings
        contents:
          - data/tables.ipynb
          - data/datasets.ipynb
          - data/stats.ipynb
          - analysis/explore.ipynb
          - data/matrix.ipynb
      - section: 2. The shape of taste
        contents:
          - analysis/averages.ipynb
          - analysis/pca.ipynb
          - analysis/iterative_pca.ipynb
          - analysis/rank.ipynb
          - analysis/imputation.ipynb
          - analysis/uncertainty.ipynb
          - studies/tastes.ipynb
      - section: 3. Predicting from neighbours
        contents:
          - models/base.ipynb
          - models/baselines.ipynb
          - models/similarity.ipynb
          - models/neighbours.ipynb
      - section: 4. Measuring errors
        contents:
          - evaluation/splits.ipynb
          - evaluation/metrics.ipynb
          - evaluation/significance.ipynb
          - evaluation/tuning.ipynb
          - evaluation/comparison.ipynb
          - studies/neighbours.ipynb
      - section: 5. Matrix factorization
        contents:
          - models/als.ipynb
          - models/solver.ipynb
          - models/implicit_features.ipynb
          - models/gibbs.ipynb
          - models/posterior.ipynb
          - models/bayesian.ipynb
          - studies/guild.ipynb
      - section: 6. New games and new people
        contents:
          - models/attributes.ipynb
          - models/newcomers.ipynb
      - section: 7. What to play next
        contents:
          - evaluation/ranking.ipynb
          - models/ease.ipynb
          - recommend/engine.ipynb
          - recommend/recommender.ipynb
          - studies/newcomers.ipynb
      - text: "---"
      - section: Further topics
        contents:
          - section: Ratings and tastes
            contents:
              - data/simulate.ipynb
              - analysis/axes.ipynb
              - analysis/explanation.ipynb
              - analysis/scores.ipynb
          - section: Models
            contents:
              - models/residual_knn.ipynb
              - models/ranking.ipynb
              - models/graph.ipynb
              - models/content.ipynb
              - evaluation/cluster.ipynb
          - section: Lists
            contents:
              - recommend/asking.ipynb
              - recommend/filters.ipynb
              - recommend/editions.ipynb
              - recommend/answering.ipynb
              - recommend/taste_map.ipynb
      - section: Your own data
        contents:
          - collect/sources.ipynb
          - data/read_ratings.ipynb
          - data/read_games.ipynb
          - data/read_collection.ipynb
          - collect/client.ipynb
          - collect/fetching.ipynb
          - collect/store.ipynb
          - collect/export.ipynb
      - section: Commands and tools
        contents:
          - app/gamer_commands.ipynb
          - app/study_commands.ipynb
          - app/data_commands.ipynb
          - app/explorer.ipynb
          - app/report.ipynb
      - text: "---"
      - section: Reference
        contents:
          - reference.ipynb
          - api/recommend.qmd
          - api/data.qmd
          - api/collect.qmd
          - api/analysis.qmd
          - api/models.qmd
          - api/evaluation.qmd
          - api/commands.qmd
      - performance.ipynb
      - contributing.ipynb
      - section: Under the hood
        contents:
          - section: Shared pieces
            contents:
              - notices.ipynb
              - data/common.ipynb
              - data/figures.ipynb
          - section: Reading files
            contents:
              - io/files.ipynb
              - io/formats.ipynb
              - io/delimited.ipynb
              - io/columns.ipynb
              - io/cells.ipynb
              - data/fields.ipynb
              - data/account.ipynb
          - section: Downloading
            contents:
              - io/downloads.ipynb
              - data/pins.ipynb
              - data/combined.ipynb
              - collect/addresses.ipynb
          - section: Fast models
            contents:
              - models/lanes.ipynb
              - models/threads.ipynb
              - evaluation/trials.ipynb
          - section: Recommending
            contents:
              - data/catalogue.ipynb
              - data/titles.ipynb
              - recommend/shortcut.ipynb
              - recommend/saving.ipynb
              - app/cache.ipynb
              - app/cards.ipynb
              - app/controls.ipynb
              - app/server.ipynb
          - section: Printing and the report
            contents:
              - app/cli.ipynb
              - app/shell.ipynb
              - app/commentary.ipynb
              - app/report_page.ipynb
              - app/report_tastes.ipynb
              - app/report_models.ipynb

metadata-files: [nbdev.yml]
