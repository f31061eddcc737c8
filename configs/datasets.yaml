# What `scaleenv data fetch` downloads. Each folder on the host is pinned to a commit.
nasa:
  about: NASA's web server in July and August 1995, by the minute
  credit: NASA-HTTP, Internet Traffic Archive; free to redistribute
  folder: PasanBhanu/time-series-forcasting-benchmark-dataset-preprocessing/0e8bc6697f2bf9c147b8fb7a6a757a5107874ee9/processeddata/nasa
  lacks_idle_rows: true
  sha256:
    requestdata-20240626.csv: a292e0d59f8f96a83b6f7631f252728f8215b1bfb8386cb183e174a5999a3216
worldcup98:
  about: the 1998 World Cup's site for 88 days, by the minute
  credit: Arlitt and Jin, HP Labs; for non-commercial use
  folder: nimamahmoudi/worldcup98-dataset/82460213f0d5a86fa57b6d4b0b5f260e606e713b
  lacks_idle_rows: true
  sha256:
    invocation_count.csv: d05038f98af96f6fab054f90445e02a68f37fd00a79c23f45b9b48e5ec91fb8e
nyc-taxi:
  about: New York's taxi passengers for 215 days, by the half hour
  credit: Numenta Anomaly Benchmark; MIT
  folder: numenta/NAB/ea702d75cc2258d9d7dd35ca8e5e2539d71f3140/data/realKnownCause
  sha256:
    nyc_taxi.csv: d8fa6f7f0734bf5c8be12c52a94e20a82664c397d9dec4449156bd453d32856d
twitter:
  about: mentions of Amazon for 55 days, by 5 minutes
  credit: Numenta Anomaly Benchmark; MIT
  folder: numenta/NAB/ea702d75cc2258d9d7dd35ca8e5e2539d71f3140/data/realTweets
  sha256:
    Twitter_volume_AMZN.csv: 234f5e63f19a62720dfb7ccfd6ecc8349b94d93b33ef8aafbdb17edda0b654f3
elb:
  about: an AWS load balancer for 14 days, by 5 minutes
  credit: Numenta Anomaly Benchmark; MIT
  folder: numenta/NAB/ea702d75cc2258d9d7dd35ca8e5e2539d71f3140/data/realAWSCloudwatch
  sha256:
    elb_request_count_8c0756.csv: 74c26574a01ca9fb89dddb5021e2e13c3a93eb25dc640438a9acb1ceb00f1021
azure-llm:
  about: 58 minutes of single requests to a language model
  credit: Azure LLM inference trace 2023, Microsoft; CC BY 4.0
  folder: Azure/AzurePublicDataset/790921015d50dd6aae7f7e47f39ba0e235ad6b08/data
  sha256:
    AzureLLMInferenceTrace_conv.csv: 2f1e5b666d4e3055fdbba98598ce2ec307767b9064e03e2fa46676dbcc7d0bf8
alibaba-gpu-2023:
  about: a GPU cluster's nodes, and nine lists of its pods
  credit: Weng et al., Beware of Fragmentation, USENIX ATC 2023; Apache-2.0
  folder: hkust-adsl/kubernetes-scheduler-simulator/8f3d6417353c5083c6d56617f255fadd8dc306bc/data/csv
  usage: {--nodes: openb_node_list_gpu_node.csv, --pods: openb_pod_list_default.csv}
  sha256:
    openb_node_list_all_node.csv: 5a85c2af79c66a1efff8bbcbda430400aae56d8431370d738480967e1a9c6b15
    openb_node_list_gpu_node.csv: 2beca64b4d3dfa342036a34b56a495c6cef9225db836c81f541282cb1df320b5
    openb_pod_list_cpu100.csv: bec1c33fbdde61fd463877534ec79b393aec73e1cbb22d55fab9f166ac480982
    openb_pod_list_cpu250.csv: 134c21ff96d57533df8a37b67632972884fec9396e77cd0898ddc370cc8e607d
    openb_pod_list_default.csv: 1ee7ed79c27a3b0861cda8ddba86a004c6aba904caafa329a76ae93ca63834a8
    openb_pod_list_gpushare100.csv: 12dbc07d6a49bf8641e2275a2ff5bf7be74b5df7d148d531e135b140b95f9a3d
    openb_pod_list_gpushare40.csv: d83ce79a4eb6987524bedbb0c65e41aed3a36bf6c1b78b86234c3687a07e1d40
    openb_pod_list_gpuspec10.csv: 2dc7e4cb9480484f08539720b433a9ec9ab5d76b396f3f7557c53a2ff78a7611
    openb_pod_list_gpuspec33.csv: eca4f746db1e5b25864ad021b55ece3943e101a3ebd4574d09dcb95c46117652
    openb_pod_list_multigpu20.csv: d9ec6f6c74fb980cc0b81239470c6353fceea077ea9abd610003b604c7cc2b01
    openb_pod_list_multigpu50.csv: 206f2f5959db30ecb7c44e7f13197c8ec50b7a35558ad3777cc3662ef0fe5373
